# SPDX-License-Identifier: LGPL-2.1-or-later
"""scripts/bench computes ratios and verdicts rightly from what a benchmark reports."""

import importlib
import sys
import unittest

sys.path.insert(0, sys.argv.pop(1))
figures = importlib.import_module("bench_figures")


def row(contender, samples, figure="time", **more):
    return {"figure": figure, "contender": contender, "unit": "ms", "samples": samples, **more}


class Figures(unittest.TestCase):
    def test_rounds_are_paired_so_that_drift_cancels(self):
        ours, peer = figures.summarise([row("a", [1, 10, 4]), row("b", [2, 20, 2], at_most=0.5)])
        self.assertEqual(ours["value"], {"median": 4, "q1": 2.5, "q3": 7, "min": 1, "max": 10})
        self.assertEqual((peer["ratio"]["median"], peer["ratio"]["max"]), (0.5, 2))
        self.assertTrue(peer["met"])

    def test_a_target_bounds_a_peers_ratio_and_our_own_value(self):
        rows = figures.summarise(
            [
                row("a", [3]),
                row("a", [1], "count", at_most=0),
                row("b", [2, 2, 9], at_least=1.6),
                row("c", [2], at_least=1.5),
            ]
        )
        self.assertEqual([r.get("met") for r in rows], [None, False, True, False])
        self.assertEqual(figures.table(rows).count("MISSED"), 2)

    def test_an_absent_peer_or_a_zero_meets_no_target(self):
        rows = figures.summarise(
            [row("a", [1]), row("b|c", [], at_most=2), row("d", [0], at_most=2)]
        )
        self.assertFalse(any("met" in r or "ratio" in r for r in rows))
        self.assertRegex(figures.table(rows), r"b\\\|c +\| absent +\| at most 2: not measured")


unittest.main()

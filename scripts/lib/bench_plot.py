# SPDX-License-Identifier: LGPL-2.1-or-later
"""bench_plot.py JSON PNG: plots each figure that has a target against a peer."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

from bench_figures import Row

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
MARKERS = "osD^vP"
TICKS = [0.125, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 16, 32, 64]


def judged_figures(rows: list[Row]) -> dict[str, list[Row]]:
    """Only a target tells whether more is better."""
    figures: dict[str, list[Row]] = {}
    for row in rows:
        if "ratio" in row and row["ratio"]["q1"] > 0:
            figures.setdefault(row["figure"], []).append(row)
    return {name: peers for name, peers in figures.items() if any("met" in p for p in peers)}


def draw(axes: Any, name: str, figures: dict[str, list[Row]]) -> None:
    contenders = list(dict.fromkeys(p["contender"] for peers in figures.values() for p in peers))
    handles = {}
    for line, peers in enumerate(figures.values()):
        power = 1 if any("at_least" in peer for peer in peers) else -1
        for place, peer in enumerate(peers):
            index = contenders.index(peer["contender"]) % len(COLOURS)
            y = line + (place - (len(peers) - 1) / 2) * 0.16
            q1, middle, q3 = (peer["ratio"][key] ** power for key in ("q1", "median", "q3"))
            axes.plot([q1, q3], [y, y], color=COLOURS[index], linewidth=1.2)
            (handles[peer["contender"]],) = axes.plot(
                middle, y, MARKERS[index], color=COLOURS[index], markersize=5
            )
            if target := peer.get("at_least", peer.get("at_most")):
                axes.plot(target**power, y, "|", color=COLOURS[index], markersize=13)
        if line % 2 == 0:
            axes.axhspan(line - 0.5, line + 0.5, color="#f3f3f3", zorder=0)
    axes.axvline(1, color="black", linewidth=0.8, zorder=1)
    axes.set_yticks(range(len(figures)), list(figures), parse_math=False)
    axes.set_ylim(len(figures) - 0.5, -0.5)
    axes.set_title(name, loc="left", fontweight="bold")
    axes.legend(handles.values(), handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())["benchmarks"]
    panels = {name: judged_figures(result["rows"]) for name, result in results.items()}
    panels = {name: figures for name, figures in panels.items() if figures}
    if not panels:
        sys.exit("No figure has a target against a peer, so there is nothing to plot.")

    # By name, since the linters run without the benchmarks' packages.
    importlib.import_module("matplotlib").rcParams["font.size"] = 9
    heights = [max(len(figures), 2) for figures in panels.values()]
    picture = importlib.import_module("matplotlib.figure").Figure(
        figsize=(11, 0.34 * sum(heights) + 0.45 * len(panels) + 0.6), layout="constrained"
    )
    column = picture.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, figures) in zip(column, panels.items(), strict=True):
        draw(axes, name, figures)
    last = column[-1]
    last.set_xscale("log")
    low, high = last.get_xlim()
    ticks = [tick for tick in TICKS if low <= tick <= high]
    last.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    last.minorticks_off()
    last.set_xlabel(
        "How many times as fast as the peer, or for tracking as accurate: median, quartiles, and | the target"
    )
    picture.savefig(sys.argv[2], dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""How a benchmark reports to scripts/bench: a line of JSON for each contender of each figure."""

import json
from collections.abc import Iterable


def report(
    figure: str,
    contender: str,
    unit: str,
    samples: Iterable[float],
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    note: str | None = None,
) -> None:
    """A figure's first row is ours, and the others are its peers.

    There is a sample for each round, and none for a contender that is absent. A target on a peer's
    row bounds the ratio of ours to that peer's. On the first row it bounds our own median.
    """
    row = {"figure": figure, "contender": contender, "unit": unit, "samples": list(samples)}
    extras = {"at_most": at_most, "at_least": at_least, "note": note}
    print(json.dumps(row | {k: v for k, v in extras.items() if v is not None}), flush=True)

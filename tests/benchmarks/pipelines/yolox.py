# SPDX-License-Identifier: LGPL-2.1-or-later
"""YOLOX-Nano's output as objects in the form of our JSON, for the peers; and whether two agree."""

from typing import Any

import numpy as np

SIDE = 416
COLUMNS = 85
THRESHOLD, IOU_THRESHOLD = 0.3, 0.45
CELLS = np.array(
    [(x, y, step) for step in (8, 16, 32) for y in range(SIDE // step) for x in range(SIDE // step)]
)

Found = dict[str, Any]


def overlap(a: Found, b: Found) -> float:
    p, q = a["box"], b["box"]
    width = min(p["x"] + p["width"], q["x"] + q["width"]) - max(p["x"], q["x"])
    height = min(p["y"] + p["height"], q["y"] + q["height"]) - max(p["y"], q["y"])
    shared = max(width, 0) * max(height, 0)
    return float(shared / (p["width"] * p["height"] + q["width"] * q["height"] - shared))


def decode(output: Any, scale: float, top: float = 0) -> list[Found]:
    """The picture was scaled by `scale`, and starts at row `top` of the input."""
    likely = output[:, 4] > THRESHOLD
    rows, cells = output[likely], CELLS[likely]
    scores = rows[:, 4] * rows[:, 5:].max(axis=1)
    sizes = np.exp(rows[:, 2:4]) * cells[:, 2:] / scale
    corners = ((rows[:, :2] + cells[:, :2]) * cells[:, 2:] - (0, top)) / scale - sizes / 2
    kept: list[Found] = []
    for i in np.argsort(-scores)[: np.count_nonzero(scores > THRESHOLD)]:
        box = zip(("x", "y", "width", "height"), map(float, (*corners[i], *sizes[i])), strict=True)
        new = {"class": int(rows[i, 5:].argmax()), "score": float(scores[i]), "box": dict(box)}
        if all(old["class"] != new["class"] or overlap(old, new) < IOU_THRESHOLD for old in kept):
            kept.append(new)
    return kept


def agreement(ours: list[list[Found]], theirs: list[list[Found]]) -> float:
    """The share of each side's confident objects that the other has too, in the same frame.

    Scalers and bars differ, and move a score by more than lets the doubtful ones be compared.
    """
    matches = [
        any(one["class"] == other["class"] and overlap(one, other) > 0.6 for other in others)
        for a, b in zip(ours, theirs, strict=True)
        for some, others in ((a, b), (b, a))
        for one in some
        if one["score"] > 0.6
    ]
    return sum(matches) / len(matches) if matches else 0

# SPDX-License-Identifier: LGPL-2.1-or-later
"""The ground truth and the detections that the trackers are given."""

import random
from pathlib import Path

WIDTH, HEIGHT, RATE = 640, 480, 25

# X, Y, width and height, then a score or an id.
Row = tuple[float, float, float, float, float]
Frames = list[list[Row]]


def read(path: Path, length: int = 0) -> Frames:
    """Reads a MOTChallenge file, with each box clipped to the frame, as a detector gives them."""
    rows = [[float(word) for word in line.split(",")] for line in path.read_text().split()]
    frames: Frames = [[] for _ in range(length or int(max(row[0] for row in rows)))]
    for frame, identity, x, y, width, height, *_ in rows:
        frames[int(frame) - 1] += clipped((x, y, width, height, identity))
    return frames


def clipped(row: Row) -> list[Row]:
    x, y = max(row[0], 0), max(row[1], 0)
    width, height = min(row[0] + row[2], WIDTH) - x, min(row[1] + row[3], HEIGHT) - y
    return [(x, y, width, height, row[4])] if width >= 1 and height >= 1 else []


def shared_area(a: Row, b: Row) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def overlap(a: Row, b: Row) -> float:
    shared = shared_area(a, b)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def simulate(truth: Frames, seed: int) -> Frames:
    """What a detector might make of the truth: boxes tremble, scores fall as a person goes behind
    another, some are missed, and some are made up."""
    rng = random.Random(seed)
    frames: Frames = []
    for people in truth:
        found: list[Row] = []
        for person in people:
            x, y, width, height, _ = person
            nearer = [other for other in people if other[1] + other[3] > y + height]
            hidden = max((shared_area(person, other) for other in nearer), default=0.0)
            score = min(rng.gauss(0.85 - 0.7 * hidden / (width * height), 0.1), 0.99)
            if score >= 0.1 and rng.random() >= 0.05:
                dx, dy, dw, dh = (rng.gauss(0, 0.04) * side for side in (width, height) * 2)
                found += clipped((x + dx - dw / 2, y + dy - dh / 2, width + dw, height + dh, score))
        while rng.random() < 0.3:
            height, x, y = rng.uniform(80, 250), rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)
            found += clipped((x, y, height / 3, height, rng.uniform(0.1, 0.6)))
        frames.append(sorted(found, key=lambda row: -row[4]))
    return frames


def crowd(count: int, length: int, width: int = WIDTH, height: int = HEIGHT) -> Frames:
    """People who walk across each other, and turn at the frame's edges. All are found."""
    rng = random.Random(0)
    walkers = [[rng.uniform(0, 1000 * width / WIDTH) for _ in range(2)] for _ in range(count)]
    speeds = [[rng.uniform(-2, 2) for _ in range(2)] for _ in range(count)]

    def place(distance: float, room: float) -> float:
        return 3 + abs(distance % (2 * room) - room) + rng.uniform(-1, 1)

    return [
        [
            (
                place(x + dx * frame, width - 30),
                place(y + dy * frame, height - 66),
                24,
                60,
                rng.uniform(0.3, 0.95),
            )
            for (x, y), (dx, dy) in zip(walkers, speeds, strict=True)
        ]
        for frame in range(length)
    ]

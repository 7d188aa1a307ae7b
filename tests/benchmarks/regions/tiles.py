# SPDX-License-Identifier: LGPL-2.1-or-later
"""regions=tiles beside regions=frame, on real pictures set small in a 4K frame."""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from bench_report import report
from scenes import HEIGHT, WIDTH, Found, area, infer, match, moved, place, read_street, shared_area

SIZE = (3840, 2160)
PICTURES = 24
SURE = 0.5
SETTINGS = ["regions=tiles tiles=6x4", "regions=tiles tiles=3x2", "regions=frame"]


def is_within(a: Found, b: Found) -> bool:
    """Whether they are of one class, and most of the smaller lies in the larger."""
    return a["class"] == b["class"] and shared_area(a, b) > 0.7 * min(area(a), area(b))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, help="ignored: nothing is timed")
    parser.parse_args()
    street = read_street()
    pictures = street[:: len(street) // PICTURES][:PICTURES]
    # At random, so that seams cross people anywhere.
    rng = np.random.default_rng(1)
    places = rng.integers((SIZE[0] - WIDTH, SIZE[1] - HEIGHT), size=(PICTURES, 2)) // 2 * 2

    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.yuv")
        clip.write_bytes(pictures.tobytes())
        alone, _ = infer(clip, (WIDTH, HEIGHT), "regions=frame")
        truth = [[moved(o, *at) for o in seen] for seen, at in zip(alone, places, strict=True)]
        with clip.open("wb") as frames:
            for picture, at in zip(pictures, places, strict=True):
                frames.write(place(picture, SIZE, *at).tobytes())

        total = sum(o["score"] >= SURE for objects in truth for o in objects)
        small, twice, extra = (
            f"Of {total} small objects in 4K frames, found",
            "Listed twice: a box within another that is listed",
            "One too many: a second box within one of the reference's",
        )
        for index, settings in enumerate(SETTINGS):
            counts = dict.fromkeys((small, twice, extra), 0)
            for wanted, found in zip(truth, infer(clip, SIZE, settings)[0], strict=True):
                hits, others = match(wanted, found)
                counts[small] += sum(hit["score"] >= SURE for hit in hits)
                counts[twice] += sum(is_within(*pair) for pair in combinations(found, 2))
                counts[extra] += sum(any(is_within(o, hit) for hit in hits) for o in others)
            for figure, count in counts.items():
                limit = 0 if figure == twice and index == 0 else None
                report(figure, settings, "objects", [count], at_most=limit)


if __name__ == "__main__":
    main()

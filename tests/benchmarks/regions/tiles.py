# SPDX-License-Identifier: LGPL-2.1-or-later
"""regions=tiles beside regions=frame, on real pictures set small in a 4K frame."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from bench_report import report
from scenes import HEIGHT, WIDTH, area, infer, match, moved, place, read_street, shared_area

SIZE = (3840, 2160)
PICTURES = 24
SURE = 0.5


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
        rows = []
        for settings in ("regions=tiles tiles=6x4", "regions=tiles tiles=3x2", "regions=frame"):
            n_found = n_twice = 0
            for wanted, found in zip(truth, infer(clip, SIZE, settings)[0], strict=True):
                hits, others = match(wanted, found)
                n_found += sum(hit["score"] >= SURE for hit in hits)
                n_twice += sum(
                    any(
                        hit["class"] == other["class"]
                        and shared_area(hit, other) > 0.7 * min(area(hit), area(other))
                        for hit in hits
                    )
                    for other in others
                )
            rows.append((settings, n_found, n_twice))

    for settings, n_found, _ in rows:
        report(f"Of {total} small objects in 4K frames, found", settings, "objects", [n_found])
    for index, (settings, _, n_twice) in enumerate(rows):
        limit = 0 if index == 0 else None
        report(
            "Small objects in 4K frames, listed twice",
            settings,
            "objects",
            [n_twice],
            at_most=limit,
        )


if __name__ == "__main__":
    main()

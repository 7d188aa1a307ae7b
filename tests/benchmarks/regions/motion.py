# SPDX-License-Identifier: LGPL-2.1-or-later
"""regions=motion beside regions=frame, on a clip that is still nine tenths of the time."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from bench_report import report
from scenes import HEIGHT, WIDTH, Found, Pixels, infer, match, moved, place, read_street

STILL, MOVING, BURSTS = 180, 20, 2
NOISE = 3
SURE = 0.5
LEAST_CHANGE = 5


def write_clip(path: Path, street: Pixels, size: tuple[int, int], x: int, y: int) -> dict[int, int]:
    """The street freezes and plays on, under a sensor's noise. Returns which of its pictures each
    frame that moves shows.
    """
    rng = np.random.default_rng(1)
    noise = rng.normal(0, NOISE, size[0] * size[1] * 2).round().astype(np.int16)
    moving, shown = {}, 100
    with path.open("wb") as clip:
        for index in range(BURSTS * (STILL + MOVING)):
            if STILL // 2 <= index % (STILL + MOVING) < STILL // 2 + MOVING:
                shown += 1
                moving[index] = shown
            frame = place(street[shown], size, x, y).ravel()
            grain = noise[rng.integers(noise.size - frame.size) :][: frame.size]
            clip.write((frame + grain).clip(0, 255).astype(np.uint8).tobytes())
    return moving


def is_moving(found: Found, street: Pixels, shown: int) -> bool:
    """The model takes a signboard for a person."""
    x, y, width, height = (round(found["box"][key]) for key in ("x", "y", "width", "height"))
    before, after = street[shown - 1 : shown + 1, y : y + height, x : x + width].astype(np.int16)
    return bool(np.abs(after - before).mean() >= LEAST_CHANGE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    street = read_street()

    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.yuv")
        truth: list[list[Found]] = []
        for size, x, y in (((WIDTH, HEIGHT), 0, 0), ((1920, 1080), 1000, 400)):
            moving = write_clip(clip, street, size, x, y)
            times: dict[str, list[float]] = {"motion": [], "frame": []}
            found = {}
            for _ in range(rounds):
                # What it costs to load the model and to read the frames.
                frames, idle = infer(clip, size, "regions=frame", "interval=0")
                for mode, samples in times.items():
                    found[mode], cpu = infer(clip, size, f"regions={mode}")
                    samples.append((cpu - idle) * 1000 / len(frames))

            # What the model is sure of where the street fills the frame.
            truth = truth or found["frame"]
            wanted = {
                i: [
                    moved(o, x, y)
                    for o in truth[i]
                    if o["score"] >= SURE and is_moving(o, street, shown)
                ]
                for i, shown in moving.items()
            }
            total = sum(map(len, wanted.values()))
            name = f"A mostly still {size[0]}x{size[1]} clip"
            report(f"{name}: CPU a frame", "regions=motion", "ms", times["motion"])
            report(f"{name}: CPU a frame", "regions=frame", "ms", times["frame"], at_most=0.2)
            for mode, least in (("motion", 95), ("frame", None)):
                hits = sum(len(match(wanted[i], found[mode][i])[0]) for i in moving)
                figure = f"{name}: of {total} moving objects, found"
                report(figure, f"regions={mode}", "%", [100 * hits / total], at_least=least)


if __name__ == "__main__":
    main()

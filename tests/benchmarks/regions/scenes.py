# SPDX-License-Identifier: LGPL-2.1-or-later
"""Real pictures as raw frames, and what a pipeline finds in them."""

import json
import os
import resource
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Found = dict[str, Any]
Pixels = NDArray[np.uint8]

# A fixed camera over people walking, at 10 frames a second.
WIDTH, HEIGHT = 768, 576
STREET = Path(".deps/demo/vtest.avi")


def launch(*words: str) -> bytes:
    return subprocess.run(
        ["gst-launch-1.0", "-q", *words], stdout=subprocess.PIPE, check=True
    ).stdout


def read_street() -> Pixels:
    """Returns its frames in I420, each as one plane half as high again."""
    line = "! decodebin ! videoconvert ! video/x-raw,format=I420 ! fdsink"
    data = launch("filesrc", f"location={STREET}", *line.split())
    return np.frombuffer(data, np.uint8).reshape(-1, HEIGHT * 3 // 2, WIDTH)


def planes(frame: Pixels) -> list[Pixels]:
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    return [frame[:height], *frame[height:].reshape(2, height // 2, width // 2)]


def place(frame: Pixels, size: tuple[int, int], x: int, y: int) -> Pixels:
    """Returns a grey frame of that size with `frame` in it, at an even place."""
    canvas = np.full((size[1] * 3 // 2, size[0]), 128, np.uint8)
    for to, plane, step in zip(planes(canvas), planes(frame), (1, 2, 2), strict=True):
        to[y // step :, x // step :][: plane.shape[0], : plane.shape[1]] = plane
    return canvas


def infer(
    clip: Path, size: tuple[int, int], convert: str, options: str = ""
) -> tuple[list[list[Found]], float]:
    """Returns the objects of each frame of a raw clip, and the seconds of CPU that all took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    text = launch(
        *("filesrc", f"location={clip}", f"blocksize={size[0] * size[1] * 3 // 2}"),
        *f"! rawvideoparse width={size[0]} height={size[1]} framerate=10/1 colorimetry=bt601".split(),
        *f"! tpuconvert {convert} ! tpuinfer threads=1 instances=1 {options}".split(),
        f"model={os.environ['TPU_BENCH_MODEL']}",
        *("!", "tpumeta", "location=-", "!", "fakesink"),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return [json.loads(line).get("objects", []) for line in text.splitlines()], cpu


def moved(found: Found, x: int, y: int) -> Found:
    box = found["box"]
    return found | {"box": box | {"x": box["x"] + x, "y": box["y"] + y}}


def area(found: Found) -> float:
    return float(found["box"]["width"] * found["box"]["height"])


def shared_area(a: Found, b: Found) -> float:
    result = 1.0
    for start, length in (("x", "width"), ("y", "height")):
        boxes = (a["box"], b["box"])
        result *= max(min(o[start] + o[length] for o in boxes) - max(o[start] for o in boxes), 0)
    return result


def match(wanted: list[Found], found: list[Found]) -> tuple[list[Found], list[Found]]:
    """Pairs those of a class that overlap by half. Returns the wanted with a pair, and the found
    without."""
    hits, left = [], list(found)
    for one in wanted:

        def overlap(other: Found, one: Found = one) -> float:
            both = shared_area(one, other)
            return both / (area(one) + area(other) - both) * int(one["class"] == other["class"])

        best = max(left, key=overlap, default=None)
        if best and overlap(best) >= 0.5:
            hits.append(one)
            left.remove(best)
    return hits, left

# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run on folders of JPEGs, beside the same frames as a video and beside a Python script;
and on one frame a second of a video.

The rows for single pictures use a model that only finds the bright pixels, so that they time the
reading and the writing. The script does the same with NumPy.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from bench_report import report
from PIL import Image, ImageDraw

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
from element_models import bright_box

BUILD = Path(os.environ["TPU_BENCH_BUILD"])
VIDEO = Path(os.environ["TPU_BENCH_VIDEO"]).resolve()
MODEL = Path(os.environ["TPU_BENCH_MODEL"]).resolve()
LIBRARIES = f"{BUILD}/ext/onnxruntime:{BUILD}/ext/litert"
ENV = os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst"), "LD_LIBRARY_PATH": LIBRARIES}

Json = dict[str, Any]
Box = list[float]


def launch(line: str, *first: str) -> None:
    subprocess.run(["gst-launch-1.0", "-q", *first, *line.split()], check=True)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ours(model: Path, *words: str) -> tuple[float, list[Json]]:
    """The seconds after the model has loaded, and the lines."""
    command = [f"{BUILD}/tools/gst-tpu", "run", str(model), *words, "--json", "-o", "out.jsonl"]
    done = subprocess.run(command, env=ENV, capture_output=True, check=True)
    lines = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    return json.loads(done.stdout)["elapsed_ns"] / 1e9, lines


def best_box(line: Json) -> Box:
    return list(line["objects"][0]["box"].values())


def folder_beside_video(rounds: int) -> None:
    os.mkdir("clip")
    launch(
        "! decodebin ! videoconvert ! identity eos-after=101 ! jpegenc ! tee name=t ! queue ! "
        "avimux ! filesink location=clip.avi t. ! queue ! multifilesink location=clip/%d.jpg",
        "filesrc",
        f"location={VIDEO}",
    )
    times: dict[str, list[float]] = {"clip": [], "clip.avi": []}
    for _ in range(rounds):
        scores = []
        for name, samples in times.items():
            seconds, lines = ours(MODEL, name)
            samples.append(1000 * seconds / len(lines))
            scores.append(
                [max((o["score"] for o in f.get("objects", [])), default=0) for f in lines]
            )
        # libvips and jpegdec spread the colours of a JPEG over its pixels in different ways.
        assert np.median(np.abs(np.diff(scores, axis=0))) < 0.03, "the results differ"
    figure = "A folder of JPEGs, for each"
    report(figure, "gst-tpu", "ms", times["clip"])
    report(figure, "the same in an AVI", "ms", times["clip.avi"], at_most=1.15)


def script(folder: str, side: int, annotates: bool) -> list[Box]:
    boxes = []
    for path in sorted(Path(folder).iterdir()):
        with Image.open(path) as picture:
            width, height = picture.size
            if not annotates:
                picture.draft("RGB", (side, side))
            bright = (
                np.asarray(picture.resize((side, side), Image.Resampling.NEAREST))[..., 0] > 200
            )
            xs, ys = (np.flatnonzero(bright.any(axis)) for axis in (0, 1))
            x, right = xs[0] * width / side, (xs[-1] + 1) * width / side
            y, bottom = ys[0] * height / side, (ys[-1] + 1) * height / side
            boxes.append([x, y, right - x, bottom - y])
            if annotates:
                pen = ImageDraw.Draw(picture)
                pen.rectangle((x, y, right, bottom), outline="red", width=2)
                pen.text((x, y), "0 100%")
                picture.save(f"theirs/{path.name}", quality=90)
    return boxes


def make_photos(folder: str, count: int, width: int, height: int) -> None:
    """The clip's frame, darkened, with a white box. Grain gives it the size of a camera's file."""
    with Image.open("clip/0.jpg") as frame:
        pixels = np.asarray(frame.resize((width, height)), np.float32) * 0.6
    pixels += np.random.default_rng(0).normal(0, 2, (height, width, 1))
    pixels[height // 4 : height // 2, width // 4 : width // 2] = 255
    os.mkdir(folder)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"{folder}/0.jpg", quality=90)
    for n in range(1, count):
        os.link(f"{folder}/0.jpg", f"{folder}/{n}.jpg")


def timed(work: Callable[[], list[Box]]) -> tuple[float, list[Box]]:
    start = time.perf_counter()
    boxes = work()
    return time.perf_counter() - start, boxes


def beside_script(
    figure: str, folder: str, side: int, annotates: bool, at_most: float, rounds: int
) -> None:
    model = Path(f"bright-{side}.onnx")
    model.write_bytes(bright_box(side, side))
    mine, theirs, cpu = [], [], []
    for _ in range(rounds):
        before = cpu_of_children()
        seconds, lines = ours(model, folder, "--fit=stretch", *["--annotate=ours"] * annotates)
        cpu.append(1000 * (cpu_of_children() - before) / len(lines))
        mine.append(1000 * seconds / len(lines))
        seconds, boxes = timed(lambda: script(folder, side, annotates))
        theirs.append(1000 * seconds / len(boxes))
        slack = 2 * lines[0]["width"] / side
        np.testing.assert_allclose([best_box(line) for line in lines], boxes, atol=slack)
    kilobytes = os.path.getsize(f"{folder}/0.jpg") // 1000
    note = f"{kilobytes} kB; {np.median(cpu):.2f} ms of CPU time with the start"
    report(figure, "gst-tpu", "ms", mine, at_most=at_most, note=note)
    report(figure, "Pillow and NumPy", "ms", theirs)


def one_a_second(rounds: int) -> None:
    coding = "-t 20 -vf scale=1920:1080,fps=25 -c:v libx264 -preset ultrafast -b:v 4M -g 25 hd.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-stream_loop", "9", "-i", VIDEO, *coding.split()], check=True
    )
    options = {"gst-tpu": "--max-rate=1", "decoding all, with --interval": "--interval=25"}
    times: dict[str, list[float]] = {name: [] for name in options}
    for _ in range(rounds):
        found = []
        for name, option in options.items():
            before = cpu_of_children()
            lines = ours(Path("bright-64.onnx"), "hd.mp4", option)[1]
            times[name].append(1000 * (cpu_of_children() - before) / 20)
            inferred = [line for line in lines if line["inferences"][0]["status"] == "done"]
            found.append([(line["pts"], line.get("objects")) for line in inferred])
        assert found[0] == found[1], "the results differ"
    for name, samples in times.items():
        figure = "One frame a second of 1080p H.264: CPU time for each second, with the start"
        report(figure, name, "ms", samples, at_most=None if name == "gst-tpu" else 0.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.mkdir("theirs")
        folder_beside_video(rounds)
        make_photos("small", 500, 320, 240)
        make_photos("large", 20, 4032, 3024)
        beside_script("A JPEG of 320x240", "small", 64, False, 0.7, rounds)
        beside_script("A JPEG of 320x240, with --annotate", "small", 64, True, 1.5, rounds)
        beside_script("A JPEG of 12 megapixels", "large", 640, False, 25, rounds)
        one_a_second(rounds)


if __name__ == "__main__":
    main()

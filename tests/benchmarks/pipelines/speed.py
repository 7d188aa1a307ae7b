# SPDX-License-Identifier: LGPL-2.1-or-later
"""The zoo's YOLOs on 16:9 video: our whole pipeline at its defaults, beside bare runtimes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from bench_report import report

ZOO = Path("../shared/zoo").resolve()
PROGRAM = Path(os.environ["TPU_BENCH_BUILD"]) / "tests/benchmarks/pipelines/bench-pipeline"
PEER = [Path(".deps/peers/bin/python"), Path(__file__).with_name("speed_peer.py")]
HAS_BF16 = "bf16" in Path("/proc/cpuinfo").read_text()
FRAMES, RUNS = 15, 8

FLOAT = {
    "YOLOv8n": ZOO / "more/yolov8n_dequantised_float.onnx",
    "YOLO26n": ZOO / "more/yolo26n_dequantised_float.onnx",
    "YOLOv5n": ZOO / "models/yolov5n.onnx",
}

Objects = list[dict[str, Any]]


def execute(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, timeout=600)


def as_exported(model: Path) -> list[str]:
    backend = "onnxruntime" if model.suffix == ".onnx" else "litert"
    return [f"backend={backend}", "input-size=model"]


def overlap(a: dict[str, float], b: dict[str, float]) -> float:
    shared = 1.0
    for start, size in [("x", "width"), ("y", "height")]:
        shared *= max(0, min(a[start] + a[size], b[start] + b[size]) - max(a[start], b[start]))
    return shared / (a["width"] * a["height"] + b["width"] * b["height"] - shared)


class Stage:
    """Frames from all over the street clip in 1080p, both decoded and as H.264."""

    def __init__(self, folder: Path) -> None:
        self.results, self.video = folder / "results.jsonl", folder / "clip.mp4"
        raw = folder / "clip.raw"
        prepare = (
            "! decodebin ! videorate ! video/x-raw,framerate=1/5 "
            "! videocrop top=72 bottom=72 ! videoconvertscale "
            "! video/x-raw,format=I420,width=1920,height=1080,pixel-aspect-ratio=1/1 ! filesink"
        )
        street = f"location={ZOO / 'video/vtest.avi'}"
        execute("gst-launch-1.0", "-q", "filesrc", street, *prepare.split(), f"location={raw}")
        parse = "! rawvideoparse width=1920 height=1080"
        self.decoded = ["filesrc", f"location={raw}", "blocksize=3110400", *parse.split()]
        encode = "! x264enc bitrate=4000 speed-preset=veryfast ! mp4mux ! filesink"
        execute("gst-launch-1.0", "-q", *self.decoded, *encode.split(), f"location={self.video}")
        decode = "! qtdemux ! avdec_h264 max-threads=1"
        self.encoded = ["filesrc", f"location={self.video}", *decode.split()]

    def play(self, model: Path, *settings: str, source: list[str] | None = None) -> float:
        """Returns the CPU milliseconds a frame."""
        infer = ["tpuinfer", f"model={model}", "instances=1", "threads=1", *settings]
        sink = ["tpumeta", f"location={self.results}", "!", "fakesink", "name=out"]
        played = json.loads(execute(PROGRAM, *(source or self.decoded), "!", *infer, "!", *sink))
        return float(1000 * played["cpu_seconds"] / played["frames"])

    def find(self, model: Path, *settings: str) -> list[Objects]:
        self.play(model, *settings)
        lines = self.results.read_text().splitlines()[-FRAMES:]
        return [json.loads(line).get("objects", []) for line in lines]

    def start(self, model: Path) -> float:
        """Returns the seconds that a whole process takes for one frame."""
        source = [*self.decoded[:3], "num-buffers=1", *self.decoded[3:]]
        start = time.monotonic()
        execute("gst-launch-1.0", "-q", *source, "!", "tpuinfer", f"model={model}", "!", "fakesink")
        return time.monotonic() - start


def compare_objects(stage: Stage) -> None:
    """This also warms the cache."""
    for name, model in FLOAT.items():
        frames = zip(stage.find(model, *as_exported(model)), stage.find(model), strict=True)
        best = [
            max(
                (overlap(a["box"], b["box"]) for b in ours if b["class"] == a["class"]),
                default=0,
            )
            for own, ours in frames
            for a in own
            if a["score"] >= 0.5
        ]
        found = [value for value in best if value >= 0.5]
        share, note = 100 * len(found) / len(best), f"{len(found)} of {len(best)}"
        report(f"{name}: objects found again", "gst-tpu", "%", [share], at_least=97, note=note)
        report(f"{name}: their mean overlap", "gst-tpu", "", [fmean(found)], at_least=0.97)


def race(
    models: dict[str, Path],
    contenders: dict[str, Callable[[Path], float]],
    rounds: int,
    each: dict[str, float],
    overall: dict[str, float],
) -> None:
    """`each` and `overall` say how many times as fast as a peer the first contender must be."""
    times: dict[str, dict[str, list[float]]] = {who: {} for who in contenders}
    for name, model in models.items():
        for _ in range(rounds):
            for who, measure in contenders.items():
                times[who].setdefault(name, []).append(measure(model))
        for who in contenders:
            limit = 1 / each[who] if who in each else None
            report(f"{name}: CPU time a frame", who, "ms", times[who][name], at_most=limit)
    kind = next(iter(models.values())).suffix
    for who in contenders if overall else []:
        means = map(geometric_mean, zip(*times[who].values(), strict=True))
        limit = 1 / overall[who] if who in overall else None
        report(f"{kind}: geometric mean", who, "ms", means, at_most=limit)


def run_peer(name: str, argument: object) -> Callable[[Path], float]:
    return lambda model: float(execute(*PEER, name, model, argument).split()[-1])


def race_ultralytics(stage: Stage, rounds: int) -> None:
    """It brings PyTorch, which is gigabytes, so it runs only if it has been installed by hand."""
    if not any(Path(".deps/peers").glob("lib/*/site-packages/ultralytics")):
        print("Ultralytics is not in .deps/peers, and is left out.")
        return
    contenders = {
        "gst-tpu": lambda model: stage.play(model, source=stage.encoded),
        "Ultralytics' predict": run_peer("ultralytics", stage.video),
    }
    race({"YOLOv8n from a 1080p file": FLOAT["YOLOv8n"]}, contenders, rounds, {}, {})


def race_zoo(stage: Stage, rounds: int) -> None:
    """Each model has the settings that its case in the zoo gives it."""
    cases = {ZOO / case["model"]: case for case in json.loads((ZOO / "cases.json").read_text())}

    def play(model: Path, *settings: str) -> float:
        convert, infer = (
            [f"{name}={value}" for name, value in cases[model][element].items()]
            for element in ("convert", "infer")
        )
        source = [*stage.decoded, "!", "tpuconvert", *convert]
        return stage.play(model, *infer, *settings, source=source)

    contenders: dict[str, Callable[[Path], float]] = {
        "gst-tpu": play,
        "as exported": lambda model: play(model, *as_exported(model)),
    }
    # Two runs of one and the same work differ by this much.
    race({model.name: model for model in cases}, contenders, rounds, {"as exported": 0.9}, {})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--zoo", action="store_true", help="time every model of the zoo instead")
    args = parser.parse_args()
    if not ZOO.exists():
        print("../shared/zoo is absent, so there is nothing to measure.", file=sys.stderr)
        return

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        stage = Stage(Path(folder))
        exported = "as exported"
        ourselves: dict[str, Callable[[Path], float]] = {
            "gst-tpu": stage.play,
            exported: lambda model: stage.play(model, *as_exported(model)),
        }
        if args.zoo:
            race_zoo(stage, args.rounds)
            return

        compare_objects(stage)
        contenders = {
            "gst-tpu": stage.play,
            "ONNX Runtime": run_peer("onnxruntime", RUNS),
            "OpenVINO": run_peer("openvino", RUNS),
        }
        targets = {"ONNX Runtime": 3.5 if HAS_BF16 else 2, "OpenVINO": 1.6}
        race(FLOAT, contenders, args.rounds, {}, targets)
        tflite = {model.name: model for model in sorted(ZOO.glob("models/yolo*int8.tflite"))}
        del tflite["yolov8n-cls_int8.tflite"]
        race(tflite, ourselves, args.rounds, {}, {exported: 1.5})
        for name, model in FLOAT.items():
            seconds = [stage.start(model) for _ in range(args.rounds)]
            report(f"{name}: a process for one frame", "gst-tpu", "s", seconds, at_most=1)
        race_ultralytics(stage, args.rounds)


if __name__ == "__main__":
    main()

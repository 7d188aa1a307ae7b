# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames a second from a 1080p H.264 file: ours at its defaults, and each peer at its best."""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yolox
from bench_report import report

WIDTH, HEIGHT = 1920, 1080
LEAST_AGREEMENT = 0.9
CORES = len(os.sched_getaffinity(0))
RATE = "Frames a second from a 1080p H.264 file"

BUILD = Path(os.environ["TPU_BENCH_BUILD"])
MODEL = Path(os.environ["TPU_BENCH_MODEL"])
RUNTIME = BUILD / "ext/onnxruntime/libonnxruntime.so.1"
PROGRAMS = BUILD / "tests/benchmarks/pipelines"
DEBIAN = Path(".deps/debian-testing").resolve()
PYTHON = Path(".deps/peers/bin/python")

MODELINFO = """[modelinfo]
version=1.0
group-id=yolox
[images]
id=images
dir=input
type=float32
dims=1,3,416,416
ranges=0.0,255.0;0.0,255.0;0.0,255.0
[output]
id=output
dir=output
type=float32
dims=1,3549,85
dims-order=row-major
"""

Result = dict[str, Any]
Detections = list[list[yolox.Found]]


def execute(*command: object, **variables: object) -> Result:
    """Merges the lines of JSON that the command prints."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    text = subprocess.check_output(list(map(str, command)), env=environment, text=True, timeout=600)
    return {key: value for line in text.splitlines() for key, value in json.loads(line).items()}


def read_runtime_version() -> str:
    get_base = ctypes.CDLL(str(RUNTIME)).OrtGetApiBase
    get_base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_char_p))
    return str(get_base()[1]().decode())


def rate(result: Result) -> float:
    return float(result["frames"] / result["seconds"])


class Stage:
    """The files of a run, and each contender's way through them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clip = folder / "clip.mp4"
        self.json = folder / "results.jsonl"
        self.tensors = folder / "tensors.raw"
        self.model = folder / "model.onnx"
        self.model.symlink_to(MODEL)
        self.model.with_suffix(".onnx.modelinfo").write_text(MODELINFO)
        self.has_upstream = (DEBIAN / "complete").exists()
        if self.has_upstream:
            (plugins,) = DEBIAN.glob("usr/lib/*/gstreamer-1.0")
            self.libraries = plugins.parent
            (folder / "plugins").mkdir()
            for name in ["coreelements", "debug", "isomp4", "libav", "onnx", "videoconvertscale"]:
                (folder / f"plugins/libgst{name}.so").symlink_to(plugins / f"libgst{name}.so")

        # As a camera would encode it: High profile, 4 Mbit/s.
        encode = (
            "! decodebin ! aspectratiocrop aspect-ratio=16/9 "
            f"! videoconvertscale ! video/x-raw,format=I420,width={WIDTH},height={HEIGHT},"
            "pixel-aspect-ratio=1/1 ! identity eos-after=150 "
            "! x264enc bitrate=4000 speed-preset=veryfast key-int-max=50 "
            "! mp4mux ! filesink"
        )
        source = f"location={os.environ['TPU_BENCH_VIDEO']}"
        execute("gst-launch-1.0", "-q", "filesrc", source, *encode.split(), f"location={self.clip}")
        self.frames: int = self.play()["frames"]

    def play(
        self, *elements: object, preload: list[object] | None = None, **more: object
    ) -> Result:
        """All pipelines use the same GStreamer and decoder: upstream's, if that is there."""
        command = [PROGRAMS / "bench-pipeline", "filesrc", f"location={self.clip}"]
        command += ["!", "qtdemux", "!", "avdec_h264", *elements, "!", "fakesink", "name=out"]
        if not self.has_upstream:
            return execute(*command)
        (loader,) = self.libraries.glob("ld-linux*")
        return execute(
            *[loader, "--library-path", f"{self.libraries}:{self.libraries}/pulseaudio"],
            *(preload or []),
            *command,
            GST_PLUGIN_SYSTEM_PATH=self.folder / "plugins",
            GST_REGISTRY=self.folder / "registry.bin",
            GST_REGISTRY_FORK="no",
            **more,
        )

    def ours(self, setting: str, check: bool) -> Result:
        infer = ["tpuinfer", f"model={MODEL}", f"labels={os.environ['TPU_BENCH_LABELS']}"]
        # The peers run the file as it is. The speed benchmark has what the defaults gain.
        infer += ["backend=onnxruntime", "input-size=model"]
        return self.play("!", *infer, "!", "tpumeta", f"location={self.json}")

    def upstream(self, setting: str, check: bool) -> Result:
        """It has no decoder for YOLOX, so it is timed without one. It feeds RGB, so BGR is
        passed off as that.
        """
        queue = "! queue max-size-buffers=3" if "queues" in setting else ""
        prepare = (
            f"{queue} ! videoconvertscale n-threads={CORES if 'threads' in setting else 1} "
            f"! video/x-raw,format=BGR,width={yolox.SIDE},height={yolox.SIDE},"
            f"pixel-aspect-ratio=1/1 ! capssetter caps=video/x-raw,format=RGB {queue}"
        )
        return self.play(
            *prepare.split(),
            *["!", "onnxinference", "optimization-level=enable-all", f"model-file={self.model}"],
            preload=["--preload", PROGRAMS / "libbench-same-runtime.so"],
            TPU_BENCH_RUNTIME=RUNTIME,
            **({"TPU_BENCH_TENSORS": self.tensors} if check else {}),
        )

    def python(self, setting: str, check: bool) -> Result:
        script = Path(__file__).with_name("python_loop.py")
        return execute(PYTHON, script, MODEL, self.clip, self.json, *setting.split())

    def floor(self) -> float:
        """The rate if the cores did nothing but decode the video and run the model."""
        module = RUNTIME.with_name("libgsttpu-onnxruntime.so")
        runs = float(subprocess.check_output([PROGRAMS / "../bench-bare-loop", module, MODEL, "2"]))
        return float(1 / (1 / runs + self.play()["cpu_seconds"] / self.frames / CORES))

    def read_json(self) -> Detections:
        lines = self.json.read_text(encoding="utf-8").splitlines()[-self.frames :]
        return [json.loads(line).get("objects", []) for line in lines]

    def read_tensors(self) -> Detections:
        scale = yolox.SIDE / WIDTH
        outputs = np.fromfile(self.tensors, np.float32).reshape(self.frames, -1, yolox.COLUMNS)
        return [yolox.decode(out, scale, (yolox.SIDE - HEIGHT * scale) / 2) for out in outputs]


@dataclass
class Contender:
    name: str
    run: Callable[[str, bool], Result]
    read: Callable[[], Detections]
    settings: list[str]  # none if it is absent; once tuned, the best alone
    at_least: float | None = None
    note: str = "not installed"
    results: list[Result] = field(default_factory=list)

    def tune_and_check(self, ours: Detections, runtime: str) -> None:
        if len(self.settings) > 1:
            self.settings = [max(self.settings, key=lambda one: rate(self.run(one, False)))]
        result = self.run(self.settings[0], True)
        share = yolox.agreement(ours, self.read())
        if result.get("runtime") != runtime:
            sys.exit(f"{self.name} runs ONNX Runtime {result.get('runtime')}, not {runtime}.")
        if share < LEAST_AGREEMENT:
            sys.exit(f"{self.name} agrees with {share:.0%} of our detections, so it is not timed.")
        self.note = f"{self.settings[0]}; {share:.0%} of detections agree"


def measure(stage: Stage, rounds: int) -> None:
    probe = [str(PYTHON), "-c", "import cv2, onnxruntime"]
    has_python = PYTHON.exists() and subprocess.run(probe, check=False).returncode == 0
    loops = ["--threads 1"] + [f"--threads {CORES} --spinning {spin}" for spin in "01"]
    upstream = ["queues", "queues, scaler threads", "no queue"] * stage.has_upstream
    ours, *peers = contenders = [
        Contender("gst-tpu", stage.ours, stage.read_json, [""]),
        Contender("onnxinference", stage.upstream, stage.read_tensors, upstream, 1.5),
        Contender("Python loop", stage.python, stage.read_json, loops * has_python, 1.5),
        Contender(
            "Python thread pool", stage.python, stage.read_json, [f"--workers {CORES}"] * has_python
        ),
    ]

    runtime = read_runtime_version()
    ours.note = f"defaults; {stage.ours('', True)['gstreamer']}, ONNX Runtime {runtime}"
    detections = ours.read()
    for peer in peers:
        if peer.settings:
            peer.tune_and_check(detections, runtime)

    present = [contender for contender in contenders if contender.settings]
    floors = []
    for index in range(rounds):
        for contender in present[:: -1 if index % 2 else 1]:
            contender.results.append(contender.run(contender.settings[0], False))
            if contender.results[-1]["frames"] != stage.frames:
                sys.exit(f"{contender.name} did not pass all {stage.frames} frames.")
        floors.append(stage.floor())

    for c in contenders:
        report(RATE, c.name, "/s", map(rate, c.results), at_least=c.at_least, note=c.note)
    report(RATE, "floor", "/s", floors, note="the decoder and the bare runtime alone")
    for c in present:
        times = [result["cpu_seconds"] * 1e3 / stage.frames for result in c.results]
        report("CPU time for each of those frames", c.name, "ms", times)
    for c in present:
        if counts := [r["allocations_a_frame"] for r in c.results if "allocations_a_frame" in r]:
            report("Allocations of 256 KiB or more, the decoder's too", c.name, "a frame", counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if MODEL.name != "yolox_nano.onnx" or not RUNTIME.exists():
        report(RATE, "gst-tpu", "/s", [], note="needs YOLOX-Nano, and ONNX Runtime from its wheel")
        return
    with tempfile.TemporaryDirectory() as folder:
        measure(Stage(Path(folder)), args.rounds)


if __name__ == "__main__":
    main()

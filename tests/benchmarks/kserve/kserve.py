# SPDX-License-Identifier: LGPL-2.1-or-later
"""The cost of a remote inference beside tritonclient's, and the gain from requests in flight.

The server is the real Triton, on loopback. Its models here give back the start of their input, so
that it takes little of the machine.
"""

import argparse
import hashlib
import json
import math
import os
import random
import resource
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "triton"))

import triton_server
from bench_report import report
from triton_server import Triton, add_model, layer

MODEL = """
import time

import numpy as np
import triton_python_backend_utils as utils


class TritonPythonModel:
    def execute(self, requests):
        (request,) = requests
        time.sleep({delay})
        start = request.inputs()[0].as_numpy().reshape(-1)[: np.prod({shape})]
        return [utils.InferenceResponse([utils.Tensor("out", start.reshape({shape}))])]
"""


class Case(NamedTuple):
    name: str
    datatype: str
    input: tuple[int, ...]
    output: tuple[int, ...]
    runs: int


CASES = [
    Case("mobilenet-224", "UINT8", (1, 224, 224, 3), (1, 1001), 400),
    Case("yolox-416", "FP32", (1, 3, 416, 416), (1, 3549, 85), 100),
    Case("yolov8-640", "FP32", (1, 3, 640, 640), (1, 84, 8400), 50),
]
DELAYED = CASES[0]._replace(name="delayed")


def layers_of(case: Case) -> str:
    return layer("input", "images", case.datatype, *case.input) + layer(
        "output", "out", case.datatype, *case.output
    )


def output_of(*words: object) -> str:
    return subprocess.run(
        [str(word) for word in words], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def compare_cpu(origin: str, folder: Path, case: Case, rounds: int) -> None:
    tensor = random.Random(1).randbytes(math.prod(case.input))
    if case.datatype == "FP32":
        tensor = struct.pack(f"<{len(tensor)}f", *tensor)
    (folder / "tensor").write_bytes(tensor)
    right = hashlib.sha256(tensor[: len(tensor) // math.prod(case.input) * math.prod(case.output)])
    clients = {
        "gst-tpu": [
            Path(os.environ["TPU_BENCH_BUILD"], "tests/benchmarks/kserve/bench-kserve-client")
        ],
        "tritonclient": [triton_server.PREFIX / "bin/python", HERE / "peer.py"],
    }
    samples: dict[str, list[float]] = {name: [] for name in clients}
    for _ in range(rounds):
        for name, client in clients.items():
            time, checksum = output_of(
                *client, f"{origin}/{case.name}", folder / "tensor", case.runs
            ).split()
            if checksum != right.hexdigest():
                sys.exit(f"{name} has the wrong output for {case.name}.")
            samples[name].append(float(time))
    figure = f"CPU time of a remote inference, {case.name} {case.datatype}"
    report(figure, "gst-tpu", "ms", samples["gst-tpu"])
    report(figure, "tritonclient", "ms", samples["tritonclient"], at_most=0.5)


def play(width: int, height: int, frames: int, *properties: str) -> list[int]:
    """Runs the clip's first frame again and again. Returns when each inference was completed."""
    source = (
        f"! decodebin ! videoconvertscale ! video/x-raw,format=NV12,width={width},height={height} "
        f"! imagefreeze num-buffers={frames} ! tpuinfer"
    )
    text = output_of(
        *("gst-launch-1.0", "-q", "filesrc", f"location={os.environ['TPU_BENCH_VIDEO']}"),
        *(*source.split(), *properties, "!", "tpumeta", "location=-", "!", "fakesink"),
    )
    inferences = [
        json.loads(line)["inferences"][0] for line in text.splitlines() if line[:1] == "{"
    ]
    if [inference["status"] for inference in inferences] != ["done"] * frames:
        sys.exit(f"Not every frame was inferred with {properties}.")
    return sorted(inference["completed"] for inference in inferences)


def compare_rates(origin: str, rounds: int) -> None:
    samples: dict[int, list[float]] = {8: [], 1: []}
    for _ in range(rounds):
        for instances, rates in samples.items():
            properties = f"model={origin}/{DELAYED.name}", "decoder=none", f"instances={instances}"
            times = play(640, 360, 51 * instances, *properties)[instances - 1 :]
            rates.append((len(times) - 1) * 1e9 / (times[-1] - times[0]))
    figure = "Rate of tpuinfer with 20 ms added to each reply"
    report(figure, "8 in flight", "frames/s", samples[8])
    report(figure, "1 in flight", "frames/s", samples[1], at_least=7)


def measure_frame(origin: str, rounds: int) -> None:
    """The difference between two lengths leaves the start out."""

    def cpu_time(frames: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        play(1920, 1080, frames, f"model={origin}/demo", f"labels={os.environ['TPU_BENCH_LABELS']}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    samples = [(cpu_time(110) - cpu_time(10)) * 1000 / 100 for _ in range(rounds)]
    report("CPU time of a 1080p frame, YOLOX-Nano on a server", "gst-tpu", "ms", samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    if not (triton_server.PREFIX / "pinned-client").exists():
        report(
            "CPU time of a remote inference", "gst-tpu", "ms", [], note="Triton is not installed"
        )
        return

    with tempfile.TemporaryDirectory() as name:
        repository = Path(name, "models")
        for case in CASES:
            add_model(
                repository,
                case.name,
                layers_of(case),
                code=MODEL.format(delay=0, shape=case.output),
            )
        config = layers_of(DELAYED) + "instance_group { count: 8 kind: KIND_CPU }"
        add_model(
            repository, DELAYED.name, config, code=MODEL.format(delay=0.02, shape=DELAYED.output)
        )
        demo = Path(os.environ["TPU_BENCH_MODEL"])
        if is_yolox := demo.stem == "yolox_nano":
            add_model(repository, "demo", layers_of(CASES[1]).replace('"out"', '"output"'), demo)

        server = Triton(repository)
        try:
            server.wait_until_ready()
            origin = f"kserve://{server.address}"
            for case in CASES:
                compare_cpu(origin, Path(name), case, rounds)
            compare_rates(origin, rounds)
            if is_yolox:
                measure_frame(origin, min(rounds, 3))
        finally:
            server.kill()


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run on tensors, beside Python scripts that write the same files: floats into a quantised
model, a state that is fed back, and numbers as JSON.

The models do next to nothing, so that the rest is timed. Figures are CPU time, without the start of
either program.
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
import onnxruntime
import orjson
from bench_report import report

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
from onnx_graph import OnnxGraph

BUILD = Path(os.environ["TPU_BENCH_BUILD"])
ENV = os.environ | {"LD_LIBRARY_PATH": f"{BUILD}/ext/onnxruntime:{BUILD}/ext/litert"}
RNG = np.random.default_rng(1)


def load(graph: OnnxGraph) -> Any:
    Path("model.onnx").write_bytes(graph.serialize())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("model.onnx", options)


def time_command(name: str, words: tuple[str, ...]) -> float:
    command = [
        f"{BUILD}/tools/gst-tpu",
        "run",
        "model.onnx",
        "--backend=onnxruntime",
        "--threads=1",
    ]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [*command, f"--input=x={name}.npy", f"--output-dir={name}", *words],
        env=ENV,
        capture_output=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def race(
    figure: str, peer: str, steps: Any, script: Callable[[], None], rounds: int, *words: str
) -> None:
    """The command's start is the time that it takes for one step."""
    np.save("all.npy", steps)
    np.save("one.npy", steps[:1])
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append((time_command("all", words) - time_command("one", words)) / (len(steps) - 1))
        start = time.process_time()
        script()
        theirs.append((time.process_time() - start) / len(steps))
    if "--format=json" in words:
        lists = [json.loads(Path(name).read_text())["tensors"] for name in ("all/y.json", "y.json")]
        got, want = (np.array([t["data"] for t in tensors], steps.dtype) for tensors in lists)
    else:
        got, want = np.load("all/y.npy"), np.load("y.npy")
    if not np.array_equal(got, want):
        sys.exit(f"{figure}: the outputs differ")
    report(figure, "gst-tpu", "us", (seconds * 1e6 for seconds in ours))
    report(figure, peer, "us", (seconds * 1e6 for seconds in theirs), at_most=1)


def quantise(dtype: str, rounds: int) -> None:
    scale, zero = np.float32(1 / 64), np.int8(-3)
    g = OnnxGraph()
    x = g.input("x", np.int8, [1, 224, 224, 3])
    real = g.op("DequantizeLinear", x, g.constant(scale, np.float32), g.constant(zero, np.int8))
    g.output("y", g.op("ReduceMax", real, axes=[2, 3], keepdims=0), np.float32, [1, 224])
    session = load(g)

    def script() -> None:
        outputs = []
        for step in np.load("all.npy", mmap_mode="r"):
            levels = np.rint(step.astype(np.float32, copy=False) / scale) + zero
            outputs += session.run(None, {"x": np.clip(levels, -128, 127).astype(np.int8)[None]})
        np.save("y.npy", np.concatenate(outputs))

    steps = RNG.normal(0, 0.5, (300, 224, 224, 3)).astype(dtype)
    race(f"224x224x3 {dtype} into int8", "NumPy", steps, script, rounds, "--format=npy")


def feed_back(rounds: int) -> None:
    g = OnnxGraph()
    x, h = (g.input(name, np.float32, [1, 16]) for name in "xh")
    mixed = g.op("MatMul", h, g.constant(RNG.normal(0, 0.2, (16, 16)), np.float32))
    g.output("y", g.op("Tanh", g.op("Add", x, mixed)), np.float32, [1, 16])
    session = load(g)

    def script() -> None:
        states = [np.zeros((1, 16), np.float32)]
        for step in np.load("all.npy"):
            states += session.run(None, {"x": step[None], "h": states[-1]})
        np.save("y.npy", np.concatenate(states[1:]))

    steps = RNG.normal(size=(30000, 16)).astype(np.float32)
    race("A step with --state", "Python", steps, script, rounds, "--format=npy", "--state=y:h")


def write_json(kind: str, steps: Any, rounds: int) -> None:
    g = OnnxGraph()
    shape = [1, steps.shape[1]]
    g.output("y", g.input("x", steps.dtype, shape), steps.dtype, shape)
    session = load(g)

    def script() -> None:
        with open("y.json", "wb") as file:
            for index, step in enumerate(np.load("all.npy", mmap_mode="r")):
                tensor = {"data": session.run(None, {"x": step[None]})[0][0]}
                file.write(b"," if index else b'{"tensors":[')
                file.write(orjson.dumps(tensor, option=orjson.OPT_SERIALIZE_NUMPY))
            file.write(b"]}")

    race(f"10,000 {kind} as JSON", "orjson", steps, script, rounds, "--format=json")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    noise = RNG.normal(size=(400, 10000))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        quantise("float32", rounds)
        quantise("float64", rounds)
        feed_back(rounds)
        write_json("floats", noise.astype(np.float32), rounds)
        write_json("small floats", np.exp(3 * noise - 14).astype(np.float32), rounds)
        write_json("doubles", noise, rounds)
        write_json("bytes", (30 * noise).clip(-128, 127).astype(np.int8), rounds)


if __name__ == "__main__":
    main()

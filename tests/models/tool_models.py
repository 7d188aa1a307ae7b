# SPDX-License-Identifier: LGPL-2.1-or-later
"""The models that test the gst-tpu command."""

import numpy as np
from onnx_graph import OnnxGraph, Shape
from tflite_graph import Op, Options, TfliteGraph


def echo(dtype: str, shape: Shape | None) -> bytes:
    g = OnnxGraph()
    g.output("y", g.input("x", dtype, shape), dtype, shape)
    return g.serialize()


def recurrent() -> bytes:
    """h' = h / 2 + x, and y = h' * gain. The state's names have colons, as TensorFlow's do."""
    g = OnnxGraph()
    x = g.input("x", np.float32, [1, 4])
    halved = g.op("Mul", g.input("h:0", np.float32, [1, 4]), g.constant(0.5, np.float32))
    state = g.output("call:1", g.op("Add", halved, x), np.float32, [1, 4])
    g.output("y", g.op("Mul", state, g.input("gain", np.float32, [1])), np.float32, [1, 4])
    return g.serialize()


def running_sum() -> bytes:
    """Its free first dimension is time, and looks just like a batch."""
    g = OnnxGraph()
    x = g.input("x", np.float32, ["time", 2])
    g.output("y", g.op("CumSum", x, g.constant(0, np.int64)), np.float32, ["time", 2])
    return g.serialize()


def false_batch() -> bytes:
    """Claims to take a batch, but has its size of 1 built in, as many an export does."""
    g = OnnxGraph()
    x = g.input("x", np.float32, ["batch", 3, 2, 2])
    first = g.op("Reshape", x, g.constant([1, 3, 2, 2], np.int64))
    g.output("y", g.op("Add", x, first), np.float32, ["batch", 3, 2, 2])
    return g.serialize()


def odd_names() -> bytes:
    """Output n is x + n."""
    g = OnnxGraph()
    x = g.input("a=b", np.float32, [1])
    for n, name in enumerate(["../up", "/root", "a/b", "a_b", "A_B", "..", "é" * 200]):
        g.output(name, g.op("Add", x, g.constant(n, np.float32)), np.float32, [1])
    return g.serialize()


def quantised_sum() -> bytes:
    """The output is quantised otherwise than the state that it can feed."""
    g = TfliteGraph()
    inputs = [g.input("x", np.int8, [1, 4], (0.5, -3)), g.input("h", np.int8, [1, 4], (0.5, 10))]
    g.op(Op.ADD, inputs, [g.output("sum", np.int8, [1, 4], (0.25, -20))], (Options.ADD, {}))
    return g.serialize()


def models() -> dict[str, bytes]:
    types = ["float16", "float32", "float64", "bool"]
    types += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    return {
        **{f"echo-{dtype}.onnx": echo(dtype, [1, 2, 3]) for dtype in types},
        "echo-free.onnx": echo("float32", [1, None]),
        "echo-large.onnx": echo("uint8", [1, 512, 512]),
        "false-batch.onnx": false_batch(),
        "odd-names.onnx": odd_names(),
        "quantised-sum.tflite": quantised_sum(),
        "recurrent.onnx": recurrent(),
        "running-sum.onnx": running_sum(),
    }

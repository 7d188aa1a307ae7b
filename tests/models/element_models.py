# SPDX-License-Identifier: LGPL-2.1-or-later
"""Models whose answers follow from the picture, for the tests of the runtime and the elements."""

import numpy as np
from onnx import TensorProto
from onnx_graph import OnnxGraph
from tflite_graph import Op, Options, TfliteGraph


def colour_onnx(batch: int | str = 1, with_peaks: bool = False, states_range: bool = True) -> bytes:
    """The mean, and optionally the maximum, of each channel."""
    g = OnnxGraph()
    if states_range:
        g.state_unit_range()
    image = g.input("image", np.float32, [batch, 3, 32, 32])
    g.output("means", g.op("ReduceMean", image, axes=[2, 3], keepdims=0), np.float32, [batch, 3])
    if with_peaks:
        g.output("peaks", g.op("ReduceMax", image, axes=[2, 3], keepdims=0), np.float32, [batch, 3])
    return g.serialize()


def colour_tflite(batch: int = 1, with_peaks: bool = False) -> bytes:
    g = TfliteGraph()
    g.state_unit_range()
    inputs = [g.input("image", np.float32, [batch, 32, 32, 3]), g.constant([1, 2], np.int32)]
    g.op(Op.MEAN, inputs, [g.output("means", np.float32, [batch, 3])], (Options.REDUCER, {}))
    if with_peaks:
        peaks = g.output("peaks", np.float32, [batch, 3])
        g.op(Op.REDUCE_MAX, inputs, [peaks], (Options.REDUCER, {}))
    return g.serialize()


def masked() -> bytes:
    """Takes a mask beside the picture, as a DETR does, and gives the means times its mean."""
    g = OnnxGraph()
    g.state_unit_range()
    means = g.op(
        "ReduceMean", g.input("image", np.float32, [1, 3, 32, 32]), axes=[2, 3], keepdims=0
    )
    mask = g.op("Cast", g.input("pixel_mask", np.int64, [1, 32, 32]), to=1)
    g.output("means", g.op("Mul", means, g.op("ReduceMean", mask, keepdims=0)), np.float32, [1, 3])
    return g.serialize()


def identity() -> bytes:
    g = OnnxGraph()
    g.state_unit_range()
    g.output("copy", g.input("image", np.float32, [1, 3, 24, 32]), np.float32, [1, 3, 24, 32])
    return g.serialize()


def not_vision() -> bytes:
    g = OnnxGraph()
    g.output("echo", g.input("tokens", np.int64, [1, 16]), np.int64, [1, 16])
    return g.serialize()


def bright_box(width: int = 64, height: int = 64, margin: int = 0) -> bytes:
    """An SSD-style detector of one object: the bounding box of the pixels with red above 200.

    It adds `margin` pixels on each side, as a model does that guesses at what it cannot see.
    """
    g = OnnxGraph()

    def floats(values: object) -> str:
        return g.constant(np.asarray(values), np.float32)

    def reshape(value: str, *shape: int) -> str:
        return g.op("Reshape", value, g.constant(shape, np.int64))

    image = g.op("Cast", g.input("image", np.uint8, [1, height, width, 3]), to=TensorProto.FLOAT)
    red = g.op("Gather", image, g.constant(0, np.int64), axis=3)
    bright = g.op("Cast", g.op("Greater", red, floats(200)), to=TensorProto.FLOAT)
    found = reshape(g.op("ReduceMax", bright), 1, 1)

    def edges(side: int, across: int) -> tuple[str, str]:
        marks = g.op("ReduceMax", bright, axes=[across], keepdims=0)
        ramp = (np.arange(1, side + 1) + margin) / side
        from_end, far = (
            g.op("ReduceMax", g.op("Mul", marks, floats(steps)), axes=[1], keepdims=0)
            for steps in (ramp[::-1], ramp)
        )
        return g.op("Sub", floats(1), from_end), far

    (top, bottom), (left, right) = edges(height, 2), edges(width, 1)
    box = g.op("Mul", g.op("Concat", top, left, bottom, right, axis=0), found)

    g.output("detection_boxes", reshape(box, 1, 1, 4), np.float32, [1, 1, 4])
    g.output("detection_classes", g.op("Mul", found, floats(0)), np.float32, [1, 1])
    g.output("detection_scores", g.op("Mul", found, floats(0.9)), np.float32, [1, 1])
    g.output("num_detections", reshape(found, 1), np.float32, [1])
    return g.serialize()


def background_and_face() -> bytes:
    """For decoder=ultraface: eight rows, with two scores each, that find nothing."""
    g = OnnxGraph()
    mean = g.op("ReduceMean", g.input("image", np.float32, [1, 3, 32, 32]), keepdims=0)
    for name, columns in (("scores", 2), ("boxes", 4)):
        zeros = g.constant(np.zeros((1, 8, columns)), np.float32)
        g.output(name, g.op("Mul", mean, zeros), np.float32, [1, 8, columns])
    return g.serialize()


def models() -> dict[str, bytes]:
    return {
        "colour.onnx": colour_onnx(),
        "colour-bare.onnx": colour_onnx(states_range=False),
        "colour.tflite": colour_tflite(),
        "colour-four.onnx": colour_onnx(batch=4),
        "colour-batch.onnx": colour_onnx(batch="batch"),
        "colour-batch.tflite": colour_tflite(batch=-1),
        "two-outputs.onnx": colour_onnx(with_peaks=True),
        "two-outputs.tflite": colour_tflite(with_peaks=True),
        "identity.onnx": identity(),
        "no-faces.onnx": background_and_face(),
        "masked.onnx": masked(),
        "not-vision.onnx": not_vision(),
        "bright-box.onnx": bright_box(),
        "bright-box-wide.onnx": bright_box(320, 192, margin=8),
    }

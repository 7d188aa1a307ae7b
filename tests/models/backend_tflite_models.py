# SPDX-License-Identifier: LGPL-2.1-or-later
"""Models for the tests of the LiteRT back end.

Those that share a name with one in backend_onnx_models.py compute the same.
"""

import numpy as np
from backend_onnx_models import TYPES
from flatbuffer_tables import share_first_entry
from flatbuffers import flexbuffers
from tflite_graph import Op, Options, TfliteGraph

ADD_OPTIONS = (Options.ADD, {0: np.int8(0)})


def types(computed_shape: bool) -> bytes:
    g = TfliteGraph()
    shape = g.constant([3, 2], np.int32)
    if computed_shape:
        addends = [shape, g.constant([0, 0], np.int32)]
        shape = g.tensor("shape", np.int32, [2])
        g.op(Op.ADD, addends, [shape], ADD_OPTIONS)
    for name in TYPES:
        x = g.input(name, name, [2, 3])
        g.op(Op.RESHAPE, [x, shape], [g.output(f"{name}_out", name, [3, 2])])
    return g.serialize()


def double() -> bytes:
    g = TfliteGraph()
    x = g.input("x", np.float32, [-1, -1, 2])
    g.op(Op.ADD, [x, x], [g.output("y", np.float32, [-1, -1, 2])], ADD_OPTIONS)
    return g.serialize()


def square() -> bytes:
    """Gives (x + x) squared, for a picture of one pixel."""
    g = TfliteGraph()
    x = g.input("x", np.float32, [-1, 1, 1, 3])
    twice = g.tensor("twice", np.float32, [-1, 1, 1, 3])
    g.op(Op.ADD, [x, x], [twice], ADD_OPTIONS)
    g.op(Op.MUL, [twice, twice], [g.output("y", np.float32, [-1, 1, 1, 3])])
    return g.serialize()


def rows() -> bytes:
    g = TfliteGraph()
    inputs = [g.input("x", np.float32, [-1, 4]), g.constant([-1, 2], np.int32)]
    g.op(Op.RESHAPE, inputs, [g.output("y", np.float32, [-1, 2])])
    return g.serialize()


def positives() -> TfliteGraph:
    g = TfliteGraph()
    x = g.input("x", np.float32, [8])
    mask = g.tensor("mask", np.bool_, [8])
    places = g.output("places", np.int64, [-1, 1])
    g.op(Op.GREATER, [x, g.constant(0, np.float32)], [mask])
    g.op(Op.WHERE, [mask], [places])
    g.op(Op.GATHER_ND, [x, places], [g.output("values", np.float32, [-1])])
    largest = g.output("largest", np.float32, [1])
    keep_dims = (Options.REDUCER, {0: np.uint8(1)})
    g.op(Op.REDUCE_MAX, [x, g.constant([0], np.int32)], [largest], keep_dims)
    return g


def passthrough() -> bytes:
    g = TfliteGraph()
    x = g.input("x", np.float32, [2])
    g.outputs += [x, g.constant([7, 8], np.float32)]
    g.op(Op.ADD, [x, x], [g.output("y", np.float32, [2])], ADD_OPTIONS)
    return g.serialize()


def quantised() -> bytes:
    g = TfliteGraph()
    x = g.input("x", np.uint8, [1, 4], (0.5, 128))
    g.op(Op.QUANTIZE, [x], [g.output("y", np.int8, [1, 4], (0.25, -3))])
    return g.serialize()


def conv(weight: float = 0.5, version: int = 1) -> TfliteGraph:
    g = TfliteGraph()
    inputs = [
        g.input("x", np.float32, [1, 4, 4, 8]),
        g.constant(np.full([8, 1, 1, 8], weight), np.float32),
        g.constant(np.zeros(8), np.float32),
    ]
    strides = (Options.CONV_2D, {1: np.int32(1), 2: np.int32(1)})
    g.op(Op.CONV_2D, inputs, [g.output("y", np.float32, [1, 4, 4, 8])], strides, version)
    return g


def lookup() -> bytes:
    g = TfliteGraph()
    inputs = [g.constant([10, 20, 30], np.float32), g.input("x", np.int32, [1])]
    g.op(Op.GATHER, inputs, [g.output("y", np.float32, [1])], (Options.GATHER, {}))
    return g.serialize()


def branches() -> bytes:
    """Gives what lookup() does, and four times the index."""
    g = TfliteGraph()
    x, twice = g.input("x", np.int32, [1]), g.tensor("twice", np.int32, [1])
    y, z = g.output("y", np.float32, [1]), g.output("z", np.int32, [1])
    g.op(Op.ADD, [x, x], [twice], ADD_OPTIONS)
    g.op(Op.GATHER, [g.constant([10, 20, 30], np.float32), x], [y], (Options.GATHER, {}))
    g.op(Op.ADD, [twice, twice], [z], ADD_OPTIONS)
    g.signature({"x": x}, {"y": y, "z": z})
    return g.serialize()


def count() -> bytes:
    g = TfliteGraph()
    test, body = TfliteGraph(g), TfliteGraph(g)

    state = [test.input(name, np.int64, [1]) for name in ("total", "limit")]
    test.op(Op.LESS, state, [test.output("go_on", np.bool_, [1])])

    for name, step in (("total", 1), ("limit", 0)):
        addends = [body.input(name, np.int64, [1]), body.constant([step], np.int64)]
        body.op(Op.ADD, addends, [body.output(f"next_{name}", np.int64, [1])], ADD_OPTIONS)

    g.op(
        Op.WHILE,
        [g.constant([0], np.int64), g.input("x", np.int64, [1])],
        [g.output("y", np.int64, [1]), g.tensor("limit", np.int64, [1])],
        (Options.WHILE, {0: np.int32(test.index), 1: np.int32(body.index)}),
    )
    return g.serialize()


def ssd_tail() -> bytes:
    """SSD's last operator on one anchor, with outputs of no shape, as converters write them."""
    g = TfliteGraph()
    inputs = [
        g.constant(np.zeros([1, 1, 4]), np.float32),
        g.input("x", np.float32, [1, 1, 2]),
        g.constant([[0.5, 0.5, 0.5, 0.25]], np.float32),
    ]
    options = {
        "max_detections": 3,
        "max_classes_per_detection": 1,
        "num_classes": 1,
        "nms_score_threshold": 0.1,
        "nms_iou_threshold": 0.5,
        **{f"{axis}_scale": 1.0 for axis in "yxhw"},
    }
    outputs = [g.output(name, np.float32, []) for name in ("boxes", "classes", "scores", "count")]
    g.op("TFLite_Detection_PostProcess", inputs, outputs, bytes(flexbuffers.Dumps(options)))
    return g.serialize()


def with_signature(names: tuple[str, str], complete: bool) -> bytes:
    """Gives a + b and a + a. The signature sorts its names into the other order."""
    g = TfliteGraph()
    a, b = (g.input(name, np.float32, [1]) for name in "ab")
    first, second = (g.output(name, np.float32, [1]) for name in names)
    g.op(Op.ADD, [a, b], [first], ADD_OPTIONS)
    g.op(Op.ADD, [a, a], [second], ADD_OPTIONS)
    g.signature({"z": a, "y": b}, {"q": first, "p": second} if complete else {"q": first})
    return g.serialize()


def one_op(code: int | str, dtype: str = "float32") -> bytes:
    g = TfliteGraph()
    g.op(code, [g.input("x", dtype, [2])], [g.output("y", dtype, [2])])
    return g.serialize()


def future_schema() -> bytes:
    g = conv()
    g.version = 4
    return g.serialize()


def stray_tensor() -> bytes:
    g = conv()
    g.outputs.append(1000)
    return g.serialize()


def overwrite() -> bytes:
    g = TfliteGraph()
    x = g.input("x", np.float32, [2])
    g.op(Op.WHERE, [x], [x])
    g.outputs.append(x)
    return g.serialize()


def short_weights() -> bytes:
    g = TfliteGraph()
    shape = [1 << 24]
    weights = g.tensor("weights", np.float32, shape)
    g.op(Op.DEQUANTIZE, [g.constant([1], np.float16)], [weights])
    addends = [g.input("x", np.float32, [1]), weights]
    g.op(Op.ADD, addends, [g.output("y", np.float32, shape)], ADD_OPTIONS)
    return g.serialize()


def stateful() -> bytes:
    g = TfliteGraph()
    addends = [g.input("x", np.float32, [1]), g.variable("state", np.float32, [1])]
    g.op(Op.ADD, addends, [g.output("y", np.float32, [1])], ADD_OPTIONS)
    return g.serialize()


def many_outputs(count: int) -> bytes:
    g = TfliteGraph()
    x = g.input("x", np.float32, [1])
    for index in range(count):
        g.op(Op.ADD, [x, x], [g.output(f"y{index}", np.float32, [1])], ADD_OPTIONS)
    return g.serialize()


def shared_lists(count: int) -> bytes:
    """`count` operators that are one table, with `count` inputs."""
    g = TfliteGraph()
    x = g.input("x", np.float32, [1])
    g.outputs.append(x)
    for index in range(count):
        g.op(Op.ADD, [] if index else [x] * count, [])
    return share_first_entry(g.serialize(), 2, 3)


def models() -> dict[str, bytes]:
    return {
        "types.tflite": types(computed_shape=False),
        "types-computed.tflite": types(computed_shape=True),
        "double.tflite": double(),
        "square.tflite": square(),
        "rows.tflite": rows(),
        "positives.tflite": positives().serialize(),
        "positives-offsets.tflite": positives().serialize(weights_at=4096),
        "passthrough.tflite": passthrough(),
        "quantised.tflite": quantised(),
        "conv.tflite": conv().serialize(),
        "conv-other.tflite": conv(weight=0.25).serialize(),
        "lookup.tflite": lookup(),
        "branches.tflite": branches(),
        "count.tflite": count(),
        "ssd-tail.tflite": ssd_tail(),
        "signature.tflite": with_signature(("sum", "twice"), complete=True),
        "signature-partial.tflite": with_signature(("sum", "twice"), complete=False),
        "same-names.tflite": with_signature(("sum", "sum"), complete=True),
        "future-schema.tflite": future_schema(),
        "future-op-version.tflite": conv(version=99).serialize(),
        "future-op.tflite": one_op(9999),
        "custom-op.tflite": one_op("Frobnicate"),
        "flex-op.tflite": one_op("FlexErf"),
        "ssd-no-options.tflite": one_op("TFLite_Detection_PostProcess"),
        "coral.tflite": one_op("edgetpu-custom-op"),
        "odd-type.tflite": one_op(Op.RESHAPE, "complex64"),
        "stray-tensor.tflite": stray_tensor(),
        "overwrite.tflite": overwrite(),
        "short-weights.tflite": short_weights(),
        "stateful.tflite": stateful(),
        "many-outputs.tflite": many_outputs(257),
        "shared-lists.tflite": shared_lists(200),
    }

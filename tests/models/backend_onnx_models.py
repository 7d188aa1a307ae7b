# SPDX-License-Identifier: LGPL-2.1-or-later
"""Models for the tests of the ONNX Runtime back end.

Those that share a name with one in backend_tflite_models.py compute the same.
"""

import numpy as np
from onnx import TensorProto, helper
from onnx_graph import OnnxGraph, Shape

# In the order of TpuDataType.
TYPES = (
    *("float32", "float16", "float64", "uint8", "int8", "uint16", "int16"),
    *("uint32", "int32", "uint64", "int64", "bool"),
)


def types() -> bytes:
    """Gives [2,3] of each type back as [3,2]."""
    g = OnnxGraph()
    shape = g.constant([3, 2], np.int64)
    for name in TYPES:
        g.output(f"{name}_out", g.op("Reshape", g.input(name, name, [2, 3]), shape), name, [3, 2])
    return g.serialize()


def double(shape: Shape | None, result: Shape | None) -> OnnxGraph:
    g = OnnxGraph()
    x = g.input("x", np.float32, shape)
    g.output("y", g.op("Add", x, x), np.float32, result)
    return g


def unrolled(batch: int) -> bytes:
    """Like an Ultralytics export with NMS, it takes any batch but fills only the first `batch`."""
    g = OnnxGraph()
    x = g.input("x", np.float32, ["batch", 1])
    places = g.op("CumSum", g.op("Div", x, x), g.constant(0, np.int64))
    filled = g.op("LessOrEqual", places, g.constant(batch, np.float32))
    g.output("y", g.op("Where", filled, x, g.constant(0, np.float32)), np.float32, ["batch", 1])
    g.properties = {"batch": str(batch), "args": "{'dynamic': True, 'nms': True}"}
    return g.serialize()


def rows() -> bytes:
    """Cuts a batch into rows, so its free first dimension is not the batch."""
    g = OnnxGraph()
    x = g.input("x", np.float32, ["batch", 4])
    g.output("y", g.op("Reshape", x, g.constant([-1, 2], np.int64)), np.float32, ["rows", 2])
    return g.serialize()


def positives() -> bytes:
    """The positive values, their places, and the largest value."""
    g = OnnxGraph()
    x = g.input("x", np.float32, [8])
    mask = g.op("Greater", x, g.constant(0, np.float32))
    g.output("places", g.op("Transpose", g.op("NonZero", mask)), np.int64, ["count", 1])
    g.output("values", g.op("Compress", x, mask), np.float32, ["count"])
    g.output("largest", g.op("ReduceMax", x), np.float32, [1])
    return g.serialize()


def passthrough() -> bytes:
    """Its outputs are its input and a constant, with no operator between."""
    g = OnnxGraph()
    x = g.input("x", np.float32, [2])
    g.proto.output.append(g.proto.input[0])
    constant = g.constant([7, 8], np.float32)
    g.proto.output.append(helper.make_tensor_value_info(constant, TensorProto.FLOAT, [2]))
    g.output("y", g.op("Add", x, x), np.float32, [2])
    return g.serialize()


def quantised() -> bytes:
    """Requantises from uint8 (0.5, 128) to int8 (0.25, -3)."""
    g = OnnxGraph()
    x = g.op("Transpose", g.input("x", np.uint8, [1, 4]))
    real = g.op("DequantizeLinear", x, g.constant(0.5, np.float32), g.constant(128, np.uint8))
    # Constants may also be operators, and hold their values in typed fields.
    scale = g.op("Constant", value=helper.make_tensor("", TensorProto.FLOAT, [], [0.25]))
    zero_point = g.op("Constant", value=helper.make_tensor("", TensorProto.INT8, [], [-3]))
    y = g.op("Transpose", g.op("QuantizeLinear", real, scale, zero_point))
    g.output("y", y, np.int8, [1, 4])
    return g.serialize()


def conv(weight: float = 0.5) -> OnnxGraph:
    """Each of the 8 outputs at a pixel is `weight` times the sum of its 8 inputs."""
    g = OnnxGraph()
    x = g.input("x", np.float32, [1, 8, 4, 4])
    y = g.op("Conv", x, g.constant(np.full([8, 8, 1, 1], weight), np.float32))
    g.output("y", g.op("Relu", y), np.float32, [1, 8, 4, 4])
    return g


def free_quantised() -> bytes:
    """The mean of each channel, in 8 bits, for any size. Its sides have no names of their own."""
    g = OnnxGraph()

    def rounded(value: str) -> str:
        step = g.constant(1 / 255, np.float32), g.constant(0, np.uint8)
        return g.op("DequantizeLinear", g.op("QuantizeLinear", value, *step), *step)

    image = rounded(g.input("image", np.float32, ["batch", 3, "?", "?"]))
    weights = g.op(
        "DequantizeLinear",
        g.constant(np.eye(3).reshape(3, 3, 1, 1) * 255, np.uint8),
        g.constant(1 / 255, np.float32),
        g.constant(0, np.uint8),
    )
    means = rounded(g.op("GlobalAveragePool", rounded(g.op("Conv", image, weights))))
    g.output("means", rounded(g.op("Flatten", means)), np.float32, ["batch", 3])
    return g.serialize()


def weights_as_inputs(ir_version: int) -> bytes:
    """Adds 2 * 3 to its input, the two factors being listed as inputs too."""
    g = OnnxGraph()
    g.ir_version, g.opsets = ir_version, {"": 8}
    x = g.input("x", np.float32, [2])
    a, b = (g.input(g.constant([value], np.float32), np.float32, [1]) for value in (2, 3))
    g.output("y", g.op("Add", x, g.op("Mul", a, b)), np.float32, [2])
    return g.serialize()


def lookup() -> bytes:
    """Fails as it runs if the index is not 0, 1 or 2."""
    g = OnnxGraph()
    y = g.op("Gather", g.constant([10, 20, 30], np.float32), g.input("x", np.int32, [1]))
    g.output("y", y, np.float32, [1])
    return g.serialize()


def branches() -> bytes:
    """Gives what lookup() does, and four times the index."""
    g = OnnxGraph()
    x = g.input("x", np.int32, [1])
    twice = g.op("Add", x, x)
    g.output("y", g.op("Gather", g.constant([10, 20, 30], np.float32), x), np.float32, [1])
    g.output("z", g.op("Add", twice, twice), np.int32, [1])
    return g.serialize()


def count() -> bytes:
    """Counts up to its input, one step at a time."""
    body = OnnxGraph("body")
    body.input("step", np.int64, [])
    body.output("go_on", body.input("go", np.bool_, []), np.bool_, [])
    total = body.op("Add", body.input("before", np.int64, [1]), body.constant([1], np.int64))
    body.output("after", total, np.int64, [1])

    g = OnnxGraph()
    start = [g.input("x", np.int64, [1]), g.constant(True, np.bool_), g.constant([0], np.int64)]
    g.output("y", g.op("Loop", *start, body=body.proto), np.int64, [1])
    return g.serialize()


def with_properties() -> bytes:
    g = conv()
    g.properties = {"task": "detect", "names": "{0: 'café'}"}
    return g.serialize()


def external_data(nested: bool) -> bytes:
    g = conv()
    weights = g.proto.initializer[0]
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights.bin")
    if not nested:
        return g.serialize()
    outer = OnnxGraph("outer")
    y = outer.op("If", outer.input("c", np.bool_, []), then_branch=g.proto, else_branch=g.proto)
    outer.output("z", y, np.float32, None)
    return outer.serialize()


def from_the_future(ir_version: int, opset: int) -> bytes:
    g = conv()
    g.ir_version, g.opsets = ir_version, {"": opset}
    return g.serialize()


def custom_op() -> bytes:
    g = OnnxGraph()
    g.opsets["org.example"] = 1
    y = g.op("Frobnicate", g.input("x", np.float32, [2]), domain="org.example")
    g.output("y", y, np.float32, [2])
    return g.serialize()


def unknown_op(domain: str) -> bytes:
    """As exports for TensorRT have them, in no operator set that the file imports."""
    g = OnnxGraph()
    y = g.op("Frobnicate", g.input("x", np.float32, [2]), domain=domain)
    g.output("y", y, np.float32, [2])
    return g.serialize()


def odd_type() -> bytes:
    g = OnnxGraph()
    g.output("y", g.input("x", object, [2]), object, [2])
    return g.serialize()


def nine_dimensions() -> bytes:
    g = OnnxGraph()
    g.output("y", g.input("x", np.float32, [1] * 9), np.float32, [1] * 9)
    return g.serialize()


def sequence() -> bytes:
    g = OnnxGraph()
    g.proto.input.append(helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, [1]))
    g.proto.node.append(helper.make_node("SequenceLength", ["x"], ["y"]))
    g.proto.output.append(helper.make_tensor_value_info("y", TensorProto.INT64, []))
    return g.serialize()


def many_outputs(count: int) -> bytes:
    g = OnnxGraph()
    x = g.input("x", np.float32, [1])
    for index in range(count):
        g.proto.node.append(helper.make_node("Neg", [x], [f"y{index}"]))
        g.proto.output.append(helper.make_tensor_value_info(f"y{index}", TensorProto.FLOAT, [1]))
    return g.serialize()


def deeply_nested(depth: int) -> bytes:
    """Only the skeleton of branches within branches: the protobuf library would not copy them."""

    def field(number: int, content: bytes) -> bytes:
        return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return conv().serialize() + field(7, graph)


def models() -> dict[str, bytes]:
    free: Shape = ["batch", "length", 2]
    return {
        "types.onnx": types(),
        "double.onnx": double(free, free).serialize(),
        "any-rank.onnx": double(None, None).serialize(),
        "scalar.onnx": double([], []).serialize(),
        "unrolled-1.onnx": unrolled(1),
        "unrolled-2.onnx": unrolled(2),
        "rows.onnx": rows(),
        "positives.onnx": positives(),
        "passthrough.onnx": passthrough(),
        "quantised.onnx": quantised(),
        "conv.onnx": conv().serialize(),
        "conv-other.onnx": conv(weight=0.25).serialize(),
        "free-quantised.onnx": free_quantised(),
        "weight-inputs.onnx": weights_as_inputs(7),
        "weight-inputs-ir3.onnx": weights_as_inputs(3),
        "lookup.onnx": lookup(),
        "branches.onnx": branches(),
        "count.onnx": count(),
        "properties.onnx": with_properties(),
        "external-data.onnx": external_data(nested=False),
        "external-data-nested.onnx": external_data(nested=True),
        "future-ir.onnx": from_the_future(99, 13),
        "future-opset.onnx": from_the_future(7, 999),
        "custom-op.onnx": custom_op(),
        "unknown-op.onnx": unknown_op(""),
        "unknown-domain.onnx": unknown_op("org.example"),
        "odd-type.onnx": odd_type(),
        "nine-dimensions.onnx": nine_dimensions(),
        "sequence.onnx": sequence(),
        "many-outputs.onnx": many_outputs(257),
        "deeply-nested.onnx": deeply_nested(100),
    }

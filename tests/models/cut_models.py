# SPDX-License-Identifier: LGPL-2.1-or-later
"""Small detectors, each exported with the same weights at several sizes.

A square one that is rewritten to a smaller size must equal the export at that size. They have 8
channels and a level of 8 rows and 8 columns, so that a match by value would go wrong.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx_graph import OnnxGraph
from tflite_graph import TfliteGraph

SIDE = 16
SIZES = {"": (SIDE, SIDE), "-wide": (12, SIDE), "-tall": (SIDE, 8)}


def noise(*shape: int) -> Any:
    return np.random.default_rng(sum(shape)).normal(0, 0.3, shape)


def anchors(rows: int, columns: int) -> Any:
    """The row and column of each cell of both levels, as [2, cells]."""
    levels = [np.indices((rows // step, columns // step)).reshape(2, -1) * step for step in (2, 4)]
    return np.concatenate(levels, 1)


class Onnx(OnnxGraph):
    def __init__(self, rows: int, columns: int, opset: int = 13) -> None:
        super().__init__()
        self.rows, self.columns, self.opsets = rows, columns, {"": opset}
        self.x = self.input("x", np.float32, [1, 3, rows, columns])

    def ints(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def floats(self, values: Any) -> str:
        return self.constant(values, np.float32)

    def conv(self, value: str, channels: int = 8, **attributes: Any) -> str:
        weights = self.floats(noise(8, channels, 3, 3))
        return self.op("Conv", value, weights, strides=[2, 2], **(attributes or {"pads": [1] * 4}))

    def reshape(self, value: str, *shape: int) -> str:
        return self.op("Reshape", value, self.ints(*shape))

    def several(self, count: int, op_type: str, *inputs: str, **attributes: Any) -> list[str]:
        names = [f"{op_type}{len(self.proto.node)}.{index}" for index in range(count)]
        self.proto.node.append(helper.make_node(op_type, inputs, names, **attributes))
        return names

    def cells(self) -> str:
        """Returns [1, 8, cells], from two levels that see each other."""
        rows, columns = self.rows // 2, self.columns // 2
        fine = self.conv(self.x, 3)
        coarse = self.op("MaxPool", self.conv(fine), kernel_shape=[3, 3], pads=[1] * 4)
        larger = self.op("Resize", coarse, "", "", self.ints(1, 8, rows, columns))
        fine = self.reshape(self.op("Add", fine, larger), 1, 8, rows * columns)
        return self.op("Concat", fine, self.reshape(coarse, 0, 8, -1), axis=2)

    def finish(self, value: str, shape: Sequence[int] | None = None) -> bytes:
        self.output("y", value, np.float32, shape)
        return self.serialize()


def onnx_anchors(rows: int, columns: int) -> bytes:
    g, points = Onnx(rows, columns), anchors(rows, columns)
    box, scores = g.several(2, "Split", g.cells(), g.ints(2, 6), axis=1)
    box = g.op("Div", g.op("Sub", g.floats(points[None]), box), g.floats(SIDE))
    joined = g.op("Concat", box, g.op("Sigmoid", scores), g.floats(points[None]), axis=1)
    return g.finish(g.op("Transpose", joined, perm=[0, 2, 1]), [1, points.shape[1], 10])


def onnx_unsimplified(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    level = g.conv(g.conv(g.x, 3))
    sides = g.op("Slice", g.op("Shape", level), g.ints(2), g.ints(4))
    sides = g.op("Mul", g.op("Cast", sides, to=TensorProto.FLOAT), g.floats(2))
    sides = g.op("Cast", g.op("Floor", sides), to=TensorProto.INT64)
    level = g.op("Resize", level, "", "", g.op("Concat", g.ints(1, 8), sides, axis=0))
    width = g.op("Gather", g.op("Shape", level), g.constant(3, np.int64))
    grid = g.op("Range", g.constant(0, np.int64), width, g.constant(1, np.int64))
    grid = g.op("Expand", g.op("Cast", grid, to=TensorProto.FLOAT), sides)
    one = numpy_helper.from_array(np.ones(1, np.float32))
    grid = g.op("Add", grid, g.op("ConstantOfShape", sides, value=one))
    level = g.op("Reshape", level, g.op("Concat", g.ints(1, 2, 4), sides, axis=0))
    level = g.op("Transpose", g.op("Add", level, grid), perm=[0, 1, 3, 4, 2])
    return g.finish(g.reshape(level, 1, -1, 4))


def onnx_attention(rows: int, columns: int) -> bytes:
    g, count = Onnx(rows, columns), rows * columns // 16
    cells = g.op("Transpose", g.reshape(g.conv(g.conv(g.x, 3)), 1, 8, count), perm=[0, 2, 1])
    bands = g.reshape(cells, 2, count // 2, 8)
    weights = g.op("Softmax", g.op("MatMul", bands, g.op("Transpose", bands, perm=[0, 2, 1])))
    level = g.reshape(g.op("MatMul", weights, bands), 1, rows // 4, columns // 4, 8)
    level = g.op("Transpose", level, perm=[0, 3, 1, 2])
    gate = g.op("Gemm", g.op("Flatten", g.op("GlobalAveragePool", level)), g.floats(noise(8, 8)))
    level = g.op("Mul", level, g.reshape(gate, 1, 8, 1, 1))
    return g.finish(g.op("ConvTranspose", level, g.floats(noise(8, 2, 2, 2)), strides=[2, 2]))


def onnx_best(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    cells = g.op("Transpose", g.cells(), perm=[0, 2, 1])
    _, best = g.several(2, "TopK", g.op("Flatten", cells), g.ints(5))
    cell = g.op("Div", best, g.ints(8))
    classes = g.op("Cast", g.op("Mod", best, g.ints(8)), to=TensorProto.FLOAT)
    tiled = g.op("Tile", g.op("Unsqueeze", cell, g.ints(2)), g.ints(1, 1, 8))
    parts = [
        g.op("GatherElements", cells, tiled, axis=1),
        g.op("Gather", g.floats(anchors(rows, columns).T), cell),
        g.op("Unsqueeze", classes, g.ints(2)),
    ]
    return g.finish(g.op("Concat", *parts, axis=2), [1, 5, 11])


def onnx_passing(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    cells = g.op("Transpose", g.op("Squeeze", g.cells(), g.ints(0)))
    passes = g.op("Greater", g.op("ReduceMax", cells, axes=[1], keepdims=0), g.floats(1))
    return g.finish(g.op("GatherND", cells, g.op("Transpose", g.op("NonZero", passes))))


def onnx_suppressed(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    boxes, scores = g.several(2, "Split", g.cells(), g.ints(4, 4), axis=1)
    boxes = g.op("Transpose", boxes, perm=[0, 2, 1])
    found = g.op("NonMaxSuppression", boxes, scores, g.ints(3), g.floats([0.5]))
    batch, cell = (g.op("Gather", found, g.constant(i, np.int64), axis=1) for i in (0, 2))
    count = g.op("Gather", g.op("Shape", boxes), g.ints(1))
    place = g.op("Add", cell, g.op("Mul", batch, count))
    parts = [
        g.op("Gather", g.op("Flatten", boxes, axis=2), place),
        g.op("GatherND", boxes, g.op("Gather", found, g.ints(0, 2), axis=1)),
        g.op("GatherND", boxes, g.op("Slice", found, g.ints(0), g.ints(3), g.ints(1), g.ints(2))),
        g.op("Unsqueeze", g.op("GatherND", scores, found), g.ints(1)),
    ]
    return g.finish(g.op("Concat", *parts, axis=1))


def onnx_quantised(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    scale = (g.floats(0.05), g.constant(128, np.uint8))
    weights = g.constant(noise(8, 3, 3, 3) * 20 + 128, np.uint8)
    pixels = g.op("QuantizeLinear", g.x, *scale)
    settings = {"strides": [2, 2], "pads": [1] * 4}
    level = g.op("QLinearConv", pixels, *scale, weights, *scale, *scale, **settings)
    level, _, zero = g.several(3, "DynamicQuantizeLinear", g.op("DequantizeLinear", level, *scale))
    weights = g.constant(np.eye(8).reshape(8, 8, 1, 1), np.uint8)
    level = g.op("Cast", g.op("ConvInteger", level, weights, zero), to=TensorProto.FLOAT)
    grid = g.constant(np.indices((rows // 2, columns // 2)).sum(0).ravel(), np.uint8)
    return g.finish(g.op("Add", g.reshape(level, 1, 8, -1), g.op("DequantizeLinear", grid, *scale)))


def onnx_old(rows: int, columns: int) -> bytes:
    g, count = Onnx(rows, columns, 9), rows * columns // 4
    fine = g.op("Upsample", g.conv(g.conv(g.x, 3)), g.floats([1, 1, 2, 2]))
    padded = g.op("Pad", fine, pads=[0, 0, 1, 1, 0, 0, 1, 1])
    pooled = g.op("AveragePool", padded, kernel_shape=[3, 3])
    both = g.op("Concat", g.reshape(fine, 1, 8, -1), g.reshape(pooled, 1, 8, -1), axis=2)
    first, _ = g.several(2, "Split", both, axis=2, split=[count, count])
    second = g.op("Slice", both, starts=[count], ends=[2 * count], axes=[2])
    return g.finish(g.op("Sub", first, second))


def onnx_focus(rows: int, columns: int) -> bytes:
    g = Onnx(rows, columns)
    rest = (g.ints(2**63 - 1, 2**63 - 1), g.ints(2, 3), g.ints(2, 2))
    parts = [g.op("Slice", g.x, g.ints(*start), *rest) for start in np.ndindex(2, 2)]
    level = g.op("Add", g.op("Concat", *parts, axis=1), g.op("SpaceToDepth", g.x, blocksize=2))
    return g.finish(g.conv(level, 12, auto_pad="SAME_UPPER"))


def head_conv(g: Onnx, value: str, out: int, depth: int = 8, side: int = 1) -> str:
    weights, bias = g.floats(noise(out, depth, side, side)), g.floats(noise(out))
    return g.op("Conv", value, weights, bias, pads=[side // 2] * 4)


def split_branches(activate: Callable[[Onnx, str], str]) -> bytes:
    """As YOLOv8: [1, 4 + 3, cells], with a branch for boxes in bins and one for three classes."""
    g = Onnx(12, SIDE)
    fine = g.conv(g.x, 3)
    boxes, scores = [], []
    for level in (fine, g.conv(fine)):
        box = activate(g, head_conv(g, level, 40, side=3))
        boxes.append(g.reshape(head_conv(g, box, 20, 40, side=3), 1, 20, -1))
        scores.append(g.reshape(head_conv(g, level, 3), 1, 3, -1))
    bins = g.op(
        "Transpose", g.reshape(g.op("Concat", *boxes, axis=2), 1, 4, 5, -1), perm=[0, 2, 1, 3]
    )
    sides = g.reshape(head_conv(g, g.op("Softmax", bins, axis=1), 1, 5), 1, 4, -1)
    near, far = (
        g.op("Slice", sides, g.ints(a), g.ints(b), g.ints(1)) for a, b in [(0, 2), (-2, 9)]
    )
    points = g.floats(anchors(12, SIDE)[None])
    box = g.op("Concat", g.op("Sub", points, near), g.op("Div", far, g.floats(2)), axis=1)
    return g.finish(g.op("Concat", box, g.op("Sigmoid", g.op("Concat", *scores, axis=2)), axis=1))


def split_anchors() -> bytes:
    """As YOLOv5: [1, rows, 4 + 1 + 2], from one convolution for three anchors."""
    g = Onnx(12, SIDE)
    level = g.reshape(head_conv(g, g.conv(g.x, 3), 21), 1, 3, 7, 6, 8)
    level = g.op("Sigmoid", g.op("Transpose", level, perm=[0, 1, 3, 4, 2]))
    centre, size, rest = g.several(3, "Split", level, g.ints(2, 2, 3), axis=4)
    centre = g.op("Add", centre, g.floats(noise(6, 8, 2)))
    size = g.op("Mul", g.op("Pow", size, g.floats(2)), g.floats(noise(1, 3, 1, 1, 2)))
    return g.finish(g.reshape(g.op("Concat", centre, size, rest, axis=4), 1, -1, 7))


def best_cell(g: Onnx, count: int = 1) -> str:
    return g.several(2, "TopK", g.reshape(g.conv(g.x, 3), 8, 64), g.ints(count))[1]


REFUSED: dict[str, Callable[[Onnx], str]] = {
    "dense": lambda g: g.op("MatMul", g.cells(), g.floats(noise(80, 2))),
    "sum": lambda g: g.op("ReduceSum", g.cells(), g.ints(2)),
    "unknown": lambda g: g.op("CumSum", g.cells(), g.constant(2, np.int64)),
    "numbered": lambda g: g.op("Gather", g.cells(), g.ints(70), axis=2),
    "scattered": lambda g: g.reshape(g.cells(), 1, 128, 5),
    "mirrored": lambda g: g.op("Slice", g.x, g.ints(-1), g.ints(-99), g.ints(2), g.ints(-1)),
    "turned": lambda g: g.op("Add", g.x, g.op("Transpose", g.x, perm=[0, 1, 3, 2])),
    "shifted": lambda g: g.op(
        "MaxPool", g.x, kernel_shape=[5, 5], strides=[5, 5], auto_pad="SAME_UPPER"
    ),
    "corners": lambda g: g.op(
        "Resize", g.x, "", g.floats([1, 1, 2, 2]), coordinate_transformation_mode="align_corners"
    ),
    "blind": lambda g: g.input("other", np.float32, [1]),
    "greedy": lambda g: best_cell(g, 60),
    "position": lambda g: g.op("Cast", best_cell(g), to=TensorProto.FLOAT),
    "arithmetic": lambda g: g.op("Mul", best_cell(g), g.ints(2)),
}


class Tflite(TfliteGraph):
    """Operators and their options go by their numbers in the schema."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.rows, self.columns = rows, columns
        self.x = self.input("x", np.float32, [1, rows, columns, 3])

    def ints(self, *values: int) -> int:
        return self.constant(values, np.int32)

    def make(
        self, code: int, inputs: list[int], shape: list[int], options: Any = None, *kind: Any
    ) -> int:
        """`kind` is the type of the result, and its quantisation."""
        result = self.tensor("y", kind[0] if kind else np.float32, shape, *kind[1:])
        self.op(code, inputs, [result], options)
        return result

    def level(self, step: int, channels: int = 8) -> list[int]:
        return [1, self.rows // step, self.columns // step, channels]

    def conv(self, value: int, channels: int, step: int) -> int:
        weights = [self.constant(noise(*shape), np.float32) for shape in ((8, 3, 3, channels), [8])]
        options = (1, {1: np.int32(2), 2: np.int32(2)})
        return self.make(3, [value, *weights], self.level(step), options)

    def reshape(self, value: int, shape: list[int], *kind: Any) -> int:
        return self.make(22, [value, self.ints(*shape)], shape, None, *kind)

    def cells(self) -> tuple[int, int]:
        """Returns [1, cells, 8], and the number of cells."""
        count = self.rows * self.columns // 16
        fine = self.conv(self.x, 3, 2)
        coarse = self.conv(fine, 8, 4)
        larger = self.make(97, [coarse, self.ints(*self.level(2)[1:3])], self.level(2))
        fine = self.reshape(self.make(0, [fine, larger], self.level(2)), [1, 4 * count, 8])
        coarse = self.make(22, [coarse], [1, count, 8], (17, {0: np.array([1, count, 8], "i4")}))
        return self.make(2, [fine, coarse], [1, 5 * count, 8], (10, {0: np.int32(1)})), 5 * count

    def finish(self, value: int, weights_at: int = 0) -> bytes:
        self.outputs.append(value)
        return self.serialize(weights_at)


def tflite_anchors(rows: int, columns: int) -> bytes:
    g = Tflite(rows, columns)
    cells, count = g.cells()
    limits = [g.ints(0, 0, 0), g.ints(1, count, 2), g.ints(1, 1, 1)]
    box = g.make(45, [cells, *limits], [1, count, 2], (32, {}))
    size = g.make(65, [cells, g.ints(0, 0, 2), g.ints(-1, count, 2)], [1, count, 2])
    grid = g.make(6, [g.constant(anchors(rows, columns).T, np.float16)], [count, 2])
    box = g.make(0, [g.make(18, [box, size], [1, count, 2]), grid], [1, count, 2])
    return g.finish(box, weights_at=8192)


def tflite_quantised(rows: int, columns: int) -> bytes:
    g, kind = Tflite(rows, columns), (np.int8, (0.25, -3))
    cells, count = g.cells()
    grid = g.constant(np.tile(anchors(rows, columns).T, 4), np.int8)
    g.quantise(grid, 0.5, 1)
    cells = g.make(114, [cells], [1, count, 8], None, *kind)
    cells = g.make(0, [cells, grid], [1, count, 8], (11, {}), *kind)
    return g.finish(g.make(6, [cells], [1, count, 8]))


def tflite_attention(rows: int, columns: int) -> bytes:
    g, count = Tflite(rows, columns), rows * columns // 16
    cells = g.reshape(g.conv(g.conv(g.x, 3, 2), 8, 4), [count, 8])
    weights = g.make(9, [cells, cells, -1], [count, count], (8, {}))
    weights = g.make(25, [weights], [count, count], (9, {0: np.float32(1)}))
    level = g.reshape(g.make(126, [weights, cells], [count, 8], (101, {})), g.level(4))
    inputs = [g.ints(*g.level(2, 2)), g.constant(noise(2, 2, 2, 8), np.float32), level]
    options = (49, {0: np.int8(1), 1: np.int32(2), 2: np.int32(2)})
    return g.finish(g.make(67, inputs, g.level(2, 2), options))


def tflite_best(rows: int, columns: int) -> bytes:
    g = Tflite(rows, columns)
    cells, count = g.cells()
    scores = g.make(82, [cells, g.ints(2)], [1, count], (27, {}))
    best = g.tensor("best", np.int32, [1, 5])
    g.op(48, [scores, g.constant(5, np.int32)], [g.tensor("top", np.float32, [1, 5]), best])
    best = g.reshape(best, [5, 1], np.int32)
    for code in (0, 95):
        best = g.make(code, [best, g.constant(count, np.int32)], [5, 1], None, np.int32)
    inputs = [g.constant(np.zeros((5, 1)), np.int32), best]
    best = g.make(2, inputs, [5, 2], (10, {0: np.int32(1)}), np.int32)
    return g.finish(g.make(107, [cells, best], [5, 8]))


def models() -> dict[str, bytes]:
    exports = (
        *(onnx_anchors, onnx_unsimplified, onnx_attention, onnx_best, onnx_passing),
        *(onnx_suppressed, onnx_quantised, onnx_old, onnx_focus),
        *(tflite_anchors, tflite_quantised, tflite_attention, tflite_best),
    )
    files: dict[str, bytes] = {}
    for export in exports:
        suffix, name = export.__name__.split("_")
        files |= {f"cut-{name}{shape}.{suffix}": export(*size) for shape, size in SIZES.items()}
    files["split-branches.onnx"] = split_branches(lambda g, x: g.op("Mul", x, g.op("Sigmoid", x)))
    files["split-rectified.onnx"] = split_branches(lambda g, x: g.op("Relu", x))
    files["split-unknown.onnx"] = split_branches(lambda g, x: g.op("Tanh", x))
    files["split-anchors.onnx"] = split_anchors()
    for name, build in REFUSED.items():
        graph = Onnx(SIDE, SIDE)
        files[f"uncut-{name}.onnx"] = graph.finish(build(graph))
    graph = Onnx(SIDE, SIDE)
    files["uncut-misdeclared.onnx"] = graph.finish(graph.cells(), [1, 8, 81])
    other = Tflite(SIDE, SIDE)
    files["uncut-misdeclared.tflite"] = other.finish(other.conv(other.x, 3, 4))
    return files

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Seeds for the targets in ext/."""

import json
from collections.abc import Iterable

import backend_onnx_models
import backend_tflite_models
import coral_models
import cut_models
import ir_models
import numpy as np
from onnx import TensorProto, helper

ADDRESSES = [
    b"kserve://gpu:8000/yolo",
    b"kserves://a, b:1;[::1]:443/..%2F%c3%a9 ?#/versions/2/\r\n",
    b"kserve://me:secret@10.0.0.1/100%",
]


def small(files: Iterable[bytes]) -> list[bytes]:
    """The longest seed sets how long an input may get, and short ones are tried faster."""
    return [file for file in files if len(file) <= 8192]


def exchange(config: dict[str, object], *outputs: tuple[str, str, list[int], int]) -> bytes:
    """Each output is its name, its type, and its shape and size in the reply."""
    image = {"name": 'ima"ge\n\U0001f600', "datatype": "FP32", "shape": [-1, 3, "2", 2]}
    layers = [
        {"name": name, "datatype": kind, "shape": [-1, *shape[1:]]}
        for name, kind, shape, _ in outputs
    ]
    parts = [
        {"name": name, "datatype": kind, "shape": shape, "parameters": {"binary_data_size": size}}
        for name, kind, shape, size in reversed(outputs)
    ]
    texts = [{"inputs": [image], "outputs": layers}, config, {"outputs": parts, "id": 1.5e3}]
    tensors = bytes(range(sum(size for *_, size in outputs)))
    return b"\0".join([*(json.dumps(text).encode() for text in texts), tensors])


def onnx_rarities() -> bytes:
    """The operators and forms of constants that the detectors of cut_models.py do without."""
    g = cut_models.Onnx(16, 16, 18)
    level = g.op("BatchNormalization", g.x, *[g.floats([1, 1, 1])] * 4)
    level = g.op("Pad", level, g.op("Constant", value_ints=[0, 0, 0, 0, 0, 1, 0, 0]))
    level = g.op("MaxPool", level, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    level = g.op("DepthToSpace", g.op("Tile", level, g.ints(1, 4, 1, 1)), blocksize=2)
    level = g.op("Resize", level, "", g.op("Constant", value_floats=[1.0, 1.0, 0.5, 0.5]))
    shape = g.op("Shape", level, start=-2)
    one = g.op("Constant", value=helper.make_tensor("", TensorProto.INT64, [1], [1]))
    shape = g.op("Where", g.op("Equal", shape, one), g.op("Sub", shape, one), shape)
    shape = g.op("Mod", g.op("Div", g.op("Add", shape, shape), g.ints(2)), g.ints(99))
    level = g.op("Add", level, g.op("Expand", g.op("Constant", value_float=1.0), shape))
    scale = (g.floats(1), g.constant(0, np.uint8))
    level = g.op("QLinearConcat", *scale, level, *scale, level, *scale, axis=1)
    level = g.op("ReduceSum", g.op("QLinearAdd", level, *scale, level, *scale), g.ints(1))
    cells = g.op("Flatten", level)
    return g.finish(g.op("GatherElements", cells, g.op("ArgMax", cells, axis=1), axis=1))


def onnx_small_head() -> bytes:
    """Has the steps of cut_models.split_branches(), with so few weights that it runs quickly."""
    g = cut_models.Onnx(12, 16)
    level = g.op("MaxPool", g.x, kernel_shape=[4, 4], strides=[4, 4])
    bins = g.reshape(g.op("Relu", cut_models.head_conv(g, level, 8, 3, 3)), 1, 4, 2, -1)
    bins = g.op("Softmax", g.op("Transpose", bins, perm=[0, 2, 1, 3]), axis=1)
    sides = g.op("Squeeze", cut_models.head_conv(g, bins, 1, 2), g.ints(1))
    near, far = (g.op("Slice", sides, g.ints(a), g.ints(a + 2), g.ints(1)) for a in (0, 2))
    scores = g.op("Sigmoid", g.reshape(cut_models.head_conv(g, level, 3, 3), 1, 3, -1))
    near, far = g.op("Sub", g.floats(np.ones((2, 12))), near), g.op("Div", far, g.floats(2))
    return g.finish(g.op("Concat", near, far, scores, axis=1))


def tflite_rarities() -> bytes:
    g, one, two = cut_models.Tflite(16, 16), np.int32(1), np.int32(2)
    level = g.make(34, [g.x, g.constant([[0, 0], [1, 1], [1, 1], [0, 1]], "i4")], [1, 18, 18, 4])
    weights = g.constant(np.ones((1, 3, 3, 4)), np.float32)
    level = g.make(4, [level, weights], [1, 16, 16, 4], (2, {0: np.int8(1), 1: one, 2: one}))
    level = g.make(1, [level], [1, 8, 8, 4], (5, {1: two, 2: two, 3: two, 4: two}))
    level = g.make(26, [level], [1, 4, 4, 16], (19, {0: two}))
    level = g.make(5, [level], [1, 8, 8, 4], (94, {0: two}))
    level = g.make(23, [level, g.ints(16, 16)], [1, 16, 16, 4], (15, {}))
    halves = [g.tensor("half", np.float32, [1, 16, 16, 2]) for _ in range(2)]
    g.op(49, [g.ints(3), level], halves)
    planes = [g.tensor("plane", np.float32, [1, 16, 16]) for _ in range(2)]
    g.op(88, halves[:1], planes, (64, {0: two, 1: np.int32(3)}))
    level = g.make(83, planes, [1, 2, 16, 16], (59, {0: two, 1: one}))
    level = g.make(43, [level], [2, 16, 16], (30, {0: np.array([0], "i4")}))
    level = g.make(39, [level, g.ints(1, 2, 0)], [16, 16, 2])
    level = g.make(70, [level, g.ints(0)], [1, 16, 16, 2])
    level = g.make(130, [level, g.ints(2, 16, 16, 2)], [2, 16, 16, 2])
    limits = [g.ints(0, 0, 0, 0), g.ints(1, 0, 0, 1), g.ints(1, 1, 1, 1)]
    masks = {0: np.int32(8), 1: np.int32(8), 2: np.int32(4), 3: two, 4: one}
    level = g.make(45, [level, *limits], [1, 16, 16, 2], (32, masks))
    return g.finish(g.make(69, [level, g.ints(1, 1, 1, 2)], [1, 16, 16, 4]))


def tflite_lookups() -> bytes:
    g = cut_models.Tflite(16, 16)
    parts = [g.tensor("part", np.float32, [1, 16, 16, size]) for size in (1, 2)]
    g.op(102, [g.x, g.ints(1, -1), g.ints(-1)], parts)
    weights = g.constant(np.ones((2, 2)), np.float32)
    cells = g.make(9, [g.reshape(parts[1], [1, 256, 2]), weights], [256, 2], (8, {}))
    scores = g.make(74, [cells, g.ints(1)], [256], (27, {}))
    best = g.make(56, [scores, g.ints(0)], [], None, np.int32)
    g.outputs.append(g.make(36, [cells, g.make(53, [best], [], None, np.int64)], [2], (23, {})))
    return g.finish(g.make(107, [cells, g.make(109, [scores], [-1, 1], None, np.int64)], [-1, 2]))


def seeds() -> dict[str, list[bytes]]:
    files = backend_onnx_models.models() | backend_tflite_models.models()
    batching: dict[str, object] = {"max_batch_size": 4, "dynamic_batching": {"priority_levels": 2}}
    cut = [file for name, file in cut_models.models().items() if name.count("-") == 1]
    return {
        "graph-resize": [
            *(file for file in cut if len(file) <= 16384),
            *(onnx_rarities(), onnx_small_head(), tflite_rarities(), tflite_lookups()),
        ],
        "model-files": [
            *small(files.values()),
            ir_models.colour_classifier("?,3,?,?")[0],
            b"cache" + bytes(range(100)),
        ],
        "edgetpu-package": small(coral_models.models().values()),
        "server-replies": [
            *ADDRESSES,
            exchange(batching, ("scores", "FP32", [2, 3], 24)),
            exchange({}, ("a", "INT16", [1, 2], 4), ("b", "BOOL", [0], 0), ("c", "FP64", [1], 8)),
            exchange({"max_batch_size": 0}, ("a", "UINT8", [0, 4], 0)),
        ],
    }

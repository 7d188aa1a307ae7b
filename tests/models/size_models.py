# SPDX-License-Identifier: LGPL-2.1-or-later
"""Detectors whose input can follow the picture's shape, and some whose input must not."""

import numpy as np
from onnx_graph import OnnxGraph

SIDE = 256
STRIDES = (8, 16, 32)


def _fixed_boxes(g: OnnxGraph) -> str:
    """Centre and size of each cell, as the constant that a static export has."""
    levels = []
    for stride in STRIDES:
        y, x = (np.indices((SIDE // stride,) * 2).reshape(2, -1) + 0.5) * stride
        levels.append([x, y, np.full_like(x, stride), np.full_like(x, stride)])
    return g.constant(np.concatenate(levels, axis=1)[None], np.float32)


def _counted_boxes(g: OnnxGraph, maps: list[str]) -> str:
    """The same, worked out from the maps, as in an export for any size."""
    levels = []
    for stride, cells in zip(STRIDES, maps, strict=True):
        zeros = g.op("Mul", cells, g.constant(0, np.float32))
        sides = g.op("Add", zeros, g.constant(stride, np.float32))
        half = g.constant(stride / 2, np.float32)
        x, y = (g.op("Sub", g.op("CumSum", sides, g.constant(a, np.int64)), half) for a in (3, 2))
        box = g.op("Concat", x, y, sides, sides, axis=1)
        levels.append(g.op("Reshape", box, g.constant([1, 4, -1], np.int64)))
    return g.op("Concat", *levels, axis=2)


def cells(is_free: bool = False, divisor: int = 1, stride: int = 0, logits: bool = False) -> bytes:
    """A YOLOv8 of one class, which finds each white cell of 32 pixels.

    Its boxes are divided by `divisor`. With a `stride`, it fails unless that divides its input.
    With `logits`, its scores come from a sigmoid.
    """
    g = OnnxGraph()
    image = g.input("image", np.float32, [1, 3, *(("h", "w") if is_free else (SIDE, SIDE))])
    grey = g.op("Conv", image, g.constant(np.full((1, 3, 1, 1), 1 / 3), np.float32))
    if stride:
        blocks = g.op("SpaceToDepth", grey, blocksize=stride)
        grey = g.op("DepthToSpace", blocks, blocksize=stride)
    maps = [g.op("AveragePool", grey, kernel_shape=[s, s], strides=[s, s]) for s in STRIDES]
    scores = []
    for level, weight in zip(maps, (0.1, 0.1, 0.9), strict=True):
        square = g.op("Mul", level, level)
        score = g.op("Mul", g.op("Mul", square, square), g.constant(weight, np.float32))
        scores.append(g.op("Reshape", score, g.constant([1, 1, -1], np.int64)))
    boxes = _counted_boxes(g, maps) if is_free else _fixed_boxes(g)
    all_scores = g.op("Concat", *scores, axis=2)
    if logits:
        shifted = g.op("Sub", all_scores, g.constant(0.5, np.float32))
        all_scores = g.op("Sigmoid", g.op("Mul", shifted, g.constant(8, np.float32)))
    boxes = g.op("Add", boxes, g.op("Mul", all_scores, g.constant(0, np.float32)))
    boxes = g.op("Div", boxes, g.constant(divisor, np.float32))
    rows = "rows" if is_free else sum((SIDE // s) ** 2 for s in STRIDES)
    g.output("output0", g.op("Concat", boxes, all_scores, axis=1), np.float32, [1, 5, rows])
    g.properties = {"author": "Ultralytics", "task": "detect", "imgsz": f"[{SIDE}, {SIDE}]"}
    g.properties["names"] = "{0: 'cell'}"
    return g.serialize()


def pose(faulty: str = "") -> bytes:
    """A YOLOv8 of any size, with one keypoint in the middle of each cell.

    What is `faulty`, the "keypoints" or one "level", is right only at the model's own size.
    """
    g = OnnxGraph()
    image = g.input("image", np.float32, [1, 3, "h", "w"])
    grey = g.op("Conv", image, g.constant(np.full((1, 3, 1, 1), 1 / 3), np.float32))
    zero, one = g.constant(0, np.float32), g.constant(1, np.float32)
    area = g.op("ReduceSum", g.op("Add", g.op("Mul", grey, zero), one), keepdims=0)
    share = g.op("Div", area, g.constant(SIDE * SIDE, np.float32))
    levels = []
    for stride in STRIDES:
        level = g.op("AveragePool", grey, kernel_shape=[stride] * 2, strides=[stride] * 2)
        sides = g.op("Add", g.op("Mul", level, zero), g.constant(stride, np.float32))
        half = g.constant(stride / 2, np.float32)
        x, y = (g.op("Sub", g.op("CumSum", sides, g.constant(a, np.int64)), half) for a in (3, 2))
        width = g.op("Mul", sides, share if (faulty, stride) == ("level", 16) else one)
        point_y = g.op("Mul", y, share if faulty == "keypoints" else one)
        score = g.op("Mul", level, g.constant(0.9 if stride == 32 else 0.1, np.float32))
        rows = g.op("Concat", x, y, width, sides, score, x, point_y, score, axis=1)
        levels.append(g.op("Reshape", rows, g.constant([1, 8, -1], np.int64)))
    g.output("output0", g.op("Concat", *levels, axis=2), np.float32, [1, 8, "rows"])
    g.properties = {"author": "Ultralytics", "task": "pose", "imgsz": f"[{SIDE}, {SIDE}]"}
    g.properties |= {"names": "{0: 'cell'}", "kpt_shape": "[1, 3]"}
    return g.serialize()


def detr() -> bytes:
    """Takes any size, and always finds one object, in the middle half of the picture."""
    g = OnnxGraph()
    mean = g.op("ReduceMean", g.input("pixel_values", np.float32, [1, 3, "h", "w"]), keepdims=0)
    zero = g.op("Mul", mean, g.constant(0, np.float32))
    logits = np.tile([0.0, 0, 9], (1, 100, 1))
    logits[0, 0] = (9, 0, 0)
    for name, values in (("logits", logits), ("pred_boxes", np.full((1, 100, 4), 0.5))):
        g.output(name, g.op("Add", zero, g.constant(values, np.float32)), np.float32, values.shape)
    return g.serialize()


def models() -> dict[str, bytes]:
    return {
        "cells.onnx": cells(),
        "cells-logits.onnx": cells(logits=True),
        "cells-ratios.onnx": cells(divisor=SIDE),
        "cells-free.onnx": cells(is_free=True),
        "cells-free-64.onnx": cells(is_free=True, stride=64),
        # It says that it takes any size, but was traced for one.
        "cells-traced.onnx": cells(is_free=True, divisor=SIDE),
        "pose-free.onnx": pose(),
        "pose-wrong-keypoints.onnx": pose("keypoints"),
        "pose-wrong-level.onnx": pose("level"),
        "detr-free.onnx": detr(),
    }

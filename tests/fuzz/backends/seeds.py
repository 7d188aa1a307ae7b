# SPDX-License-Identifier: LGPL-2.1-or-later
"""Seeds for the targets in ext/."""

import json
from collections.abc import Iterable

import backend_onnx_models
import backend_tflite_models
import coral_models
import cut_models
import ir_models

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


def seeds() -> dict[str, list[bytes]]:
    files = backend_onnx_models.models() | backend_tflite_models.models()
    batching: dict[str, object] = {"max_batch_size": 4, "dynamic_batching": {"priority_levels": 2}}
    cut = {name: file for name, file in cut_models.models().items() if name.count("-") == 1}
    return {
        "graph-resize": list(cut.values()),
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

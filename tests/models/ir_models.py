# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes a model in OpenVINO's own format."""

from collections.abc import Sequence

import numpy as np

METADATA = "task: classify\nimgsz:\n- 32\n- 32\nnames:\n" + "".join(
    f"  {number}: {name}\n" for number, name in enumerate(("red", "green", "blue", *"xyz"))
)


def colour_classifier(
    shape: str = "1,3,32,32", order: Sequence[int] = (0, 1, 2)
) -> tuple[bytes, bytes]:
    """Its .xml and .bin files. Class N is the channel `order[N]`, if that is the brightest."""
    axes = np.array([2, 3], np.int64).tobytes()
    matrix = (10 * np.eye(6, 3, dtype=np.float32)[[*order, 3, 4, 5]]).tobytes()
    # Each is a type, its attributes, its output's precision and the layers that feed it.
    layers: list[tuple[str, str, str, list[int]]] = [
        ("Parameter", f'shape="{shape}" element_type="f32"', "FP32", []),
        ("Const", 'element_type="i64" shape="2" offset="0" size="16"', "I64", []),
        ("ReduceMean", 'keep_dims="false"', "FP32", [0, 1]),
        ("Const", 'element_type="f32" shape="6,3" offset="16" size="72"', "FP32", []),
        ("MatMul", 'transpose_a="false" transpose_b="true"', "FP32", [2, 3]),
        ("SoftMax", 'axis="1"', "FP32", [4]),
        ("Result", "", "", [5]),
    ]
    nodes = edges = ""
    for number, (kind, data, precision, inputs) in enumerate(layers):
        ports = "".join(f'<port id="{port}"/>' for port in range(len(inputs)))
        output = f'<output><port id="9" precision="{precision}"/></output>' if precision else ""
        nodes += (
            f'<layer id="{number}" name="{kind}{number}" type="{kind}" version="opset1">'
            f"<data {data}/><input>{ports}</input>{output}</layer>\n"
        )
        for port, source in enumerate(inputs):
            edges += (
                f'<edge from-layer="{source}" from-port="9" to-layer="{number}" to-port="{port}"/>'
            )
    net = f'<net name="colours" version="11"><layers>{nodes}</layers><edges>{edges}</edges></net>'
    return f'<?xml version="1.0"?>\n{net}\n'.encode(), axes + matrix

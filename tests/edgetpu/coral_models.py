# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the compiled models that the Edge TPU suites run on the emulated stick."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
from coral_package import (
    FENCE,
    INSTRUCTIONS,
    OPERATOR,
    SCRATCH_SIZE,
    DataType,
    Kind,
    Target,
    address_field,
    box,
    executable,
    hints,
    ints,
    laid_out,
    layer,
    move,
    options,
    whole,
)
from flatbuffer_tables import Table, serialize, share_first_entry
from tflite_graph import Op, TfliteGraph

IMAGE = layer("image", (8, 8, 3), 192)
SCORES = layer("scores", (1, 1, 3), 8)
QUANTISATION = (1 / 256, 0)

# Two tiles side by side, each of two rows and two columns, with z padded from 3 to 4.
TILES = {
    0: ints(0, 0),
    1: ints(0, 0, 1, 1),
    2: ints(0, 16),
    3: ints(0, 4, 0, 4),
    4: ints(0, 1),
    5: ints(8, 8, 8, 8),
}


def pair(
    name: str,
    token: int = 1,
    inputs: Sequence[Table] = (IMAGE,),
    outputs: Sequence[Table] = (SCORES,),
    fields: Table | None = None,
) -> list[Table]:
    """`fields` replace those of the main executable."""
    inference = executable(name, Kind.EXECUTION_ONLY, token, inputs, outputs)
    return [inference | (fields or {}), executable(name, Kind.CACHING, token)]


def graph(
    package: bytes, dtype: npt.DTypeLike = np.uint8, size: int = 3, operators: Sequence[str] = ()
) -> bytes:
    """An image gives `size` scores, by way of the package and then any further `operators`."""
    g = TfliteGraph()
    x = g.input("image", dtype, [1, 8, 8, 3], QUANTISATION)
    for index, name in enumerate([OPERATOR, *operators]):
        make = g.output if index == len(operators) else g.tensor
        y = make("scores" + "_" * (len(operators) - index), dtype, [1, size], QUANTISATION)
        g.op(name, [x], [y], package)
        x = y
    return g.serialize()


def classifier(
    name: str, output: Table = SCORES, fields: Table | None = None, size: int = 3
) -> bytes:
    return graph(options(pair(name, outputs=[output], fields=fields)), size=size)


def tiled() -> bytes:
    """Signed layers, a spill to scratch, and outputs that the graph lists in another order."""
    image = layer("image", (8, 8, 3), 200, DataType.INT8)
    grid = layer("grid", (2, 4, 3), 32, DataType.INT8) | laid_out({0: TILES})
    flat = layer("flat", (1, 1, 3), 8, DataType.INT8)
    spill = move(Target.SCRATCH, SCRATCH_SIZE)
    steps = hints(
        whole(Target.INPUT, image),
        spill | {2: np.int16(1)},
        spill,
        FENCE,
        spill,
        move(Target.OUTPUT, 24, "grid", offset=8),
        whole(Target.OUTPUT, flat),
        move(Target.OUTPUT, 8, "grid"),
    )
    g = TfliteGraph()
    x = g.input("image", np.int8, [1, 8, 8, 3])
    outputs = [g.output("flat", np.int8, [1, 3]), g.output("grid", np.int8, [1, 2, 4, 3])]
    package = options(pair("tiled", 1, [image], [grid, flat], {7: steps}))
    g.op(OPERATOR, [x], outputs[::-1], package)
    return g.serialize()


def sliced(second_row: int) -> bytes:
    """Two rows of three: the first at 8 with gaps, and the other at 0."""
    layouts = [
        {0: box((0, 0), (0, 2)), 1: ints(0, 2)},
        {0: box((second_row, second_row), (0, 2)), 1: ints(0, 1)},
    ]
    output = layer("scores", (1, 2, 3), 16) | laid_out({2: {0: layouts, 1: ints(8, 0)}})
    return classifier("sliced", output | {11: box((0, 1), (0, 2))}, size=6)


def repeated() -> bytes:
    """Two executions, each with padding of its own."""
    twice: Table = {9: np.int32(2)}
    image = layer("image", (4, 8, 3), 104) | twice
    scores = layer("scores", (1, 1, 3), 104) | twice
    return graph(options(pair("repeated", 1, [image], [scores])), size=6)


def wide() -> bytes:
    image = layer("image", (8, 8, 3), 384, DataType.INT16)
    scores = layer("scores", (2, 4, 3), 64, DataType.INT16) | laid_out({0: TILES})
    return graph(options(pair("wide", 1, [image], [scores])), np.int16, 24)


def fixed_batch() -> bytes:
    steps = hints(
        whole(Target.INPUT, IMAGE),
        whole(Target.INPUT, IMAGE, element=1),
        whole(Target.OUTPUT, SCORES),
        move(Target.OUTPUT, 4, "scores", offset=1, element=1),
    )
    return classifier("fixed-batch", fields={3: np.int32(2), 7: steps})


def free_batch() -> bytes:
    g = TfliteGraph()
    x = g.input("image", np.uint8, [-1, 8, 8, 3], QUANTISATION)
    y = g.output("scores", np.uint8, [-1, 3], QUANTISATION)
    g.op(OPERATOR, [x], [y], options(pair("free-batch")))
    return g.serialize()


def with_cpu_operators(batch: int = 1) -> bytes:
    g = TfliteGraph()
    x = g.input("image", np.float32, [batch, 8, 8, 3])
    before = g.tensor("before", np.uint8, [batch, 8, 8, 3], QUANTISATION)
    after = g.tensor("after", np.uint8, [batch, 3], QUANTISATION)
    g.op(Op.QUANTIZE, [x], [before])
    g.op(OPERATOR, [before], [after], options(pair(f"hybrid{batch}")))
    g.op(Op.DEQUANTIZE, [after], [g.output("scores", np.float32, [batch, 3])])
    return g.serialize()


def refused() -> dict[str, bytes]:
    sound = pair("bad")
    state = layer("image_variable_output", (1, 1, 3), 8)
    far_tiles = laid_out({0: TILES | {2: ints(0, 18)}})
    stray_field = [{0: np.zeros(8, np.uint8), 1: [address_field(33, 0)]}]

    def with_hint(hint: Table) -> bytes:
        return classifier("bad", fields={7: hints(hint)})

    return {
        "undetermined": classifier("bad", fields={7: {0: [INSTRUCTIONS]}}),
        "unknown-operator": graph(options(sound), operators=["Frobnicate"]),
        "two-packages": graph(options(sound), operators=[OPERATOR]),
        "stateful": graph(options(pair("bad", outputs=[SCORES, state]))),
        "no-package": graph(b"\0\0\0\0"),
        "future": graph(options(sound, {0: np.int32(15)})),
        "many-chips": graph(options(sound, {5: np.int32(-1)})),
        "other-chip": classifier("bad", fields={10: "poodle"}),
        "same-kind": graph(options([sound[0], sound[0]])),
        "odd-pair": graph(options([sound[0], sound[0] | {13: np.int16(Kind.STAND_ALONE)}])),
        "no-token": graph(options(pair("bad", token=0))),
        "no-batch": classifier("bad", fields={3: np.int32(0)}),
        "no-chunks": classifier("bad", fields={5: []}),
        "stray-field": classifier("bad", fields={5: stray_field}),
        "long-hint": with_hint(move(Target.INPUT, 192, "image", offset=1)),
        "stray-hint": with_hint(move(Target.OUTPUT, 1, "nothing")),
        "reversed-hint": with_hint(move(Target.PARAMETERS, 1) | {2: np.int16(1)}),
        "odd-type": classifier("bad", SCORES | {6: np.int16(7)}),
        "odd-scale": classifier("bad", SCORES | {5: {1: np.float32("nan")}}),
        "small-layer": classifier("bad", layer("scores", (1, 1, 3), 2)),
        "far-tile": classifier("bad", layer("scores", (2, 4, 3), 32) | far_tiles, size=24),
        "overlapping-slices": sliced(0),
        "other-size": classifier("bad", size=4),
    }


def oversized() -> dict[str, bytes]:
    """Small files that ask for much time or memory."""
    side = 16384
    vast = layer("scores", (side, side, 1), side * side)
    tiles = laid_out({0: dict.fromkeys(range(6), np.zeros(side, np.int32))})
    many_runs = layer("scores", (1, 1, 1), 1) | {9: np.int32(side * side)}
    chunk = {0: np.zeros(8, np.uint8), 1: [address_field(0, 0)] * 200}
    shared = share_first_entry(serialize(pair("bad")[0] | {5: [chunk] + [{}] * 63}, b"EXEC"), 5)
    return {
        "vast-tiles": classifier("bad", vast | tiles),
        "vast-slices": classifier("bad", vast | laid_out({2: {}})),
        "vast-executions": classifier("bad", many_runs),
        "shared-fields": graph(options([shared])),
        "long-name": classifier("bad", SCORES | {0: "n" * 5000}),
    }


def models() -> dict[str, bytes]:
    alone = executable("alone", Kind.STAND_ALONE, 0, [IMAGE], [SCORES])
    unusable = refused() | oversized()
    return unusable | {
        "classifier": classifier("classifier"),
        "sibling": classifier("sibling"),
        "twin": graph(options([pair("twin")[0], pair("classifier")[1]])),
        "stranger": graph(options(pair("stranger", token=2))),
        "alone": graph(options([alone])),
        "all-three": graph(options([*pair("unused"), alone])),
        "tiled": tiled(),
        "sliced": sliced(1),
        "repeated": repeated(),
        "wide": wide(),
        "fixed-batch": fixed_batch(),
        "old-float": classifier("old-float", layer("scores", (1, 1, 3), 16, DataType.FLOAT32)),
        "old-short": classifier("old-short", layer("scores", (1, 1, 3), 8, DataType.UINT16)),
        "hybrid": with_cpu_operators(),
        "free-batch": free_batch(),
        "free-hybrid": with_cpu_operators(batch=-1),
        "uncompiled": uncompiled(),
    }


def uncompiled() -> bytes:
    """For the CPU, what "classifier" gives on the emulated stick: the first pixel."""
    g = TfliteGraph()
    x = g.input("image", np.uint8, [1, 8, 8, 3], QUANTISATION)
    first = g.constant([[0, 0, 0]], np.int32)
    g.op(Op.GATHER_ND, [x, first], [g.output("scores", np.uint8, [1, 3], QUANTISATION)])
    return g.serialize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stamp", type=Path, help="the file to touch, beside which the models go")
    stamp = parser.parse_args().stamp
    for name, content in models().items():
        stamp.with_name(f"{name}.tflite").write_bytes(content)
    stamp.touch()


if __name__ == "__main__":
    main()

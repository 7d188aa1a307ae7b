# SPDX-License-Identifier: LGPL-2.1-or-later
"""Seeds for the files that the gst-tpu command reads. Each starts with the bytes that its target
chooses by."""

import base64
import hashlib
import io
from pathlib import Path

import numpy as np

STORED = Path(__file__).resolve().parents[2] / "stored"
N_LAYERS = 6


def trust() -> list[bytes]:
    kinds = [
        ["text.minisig", "text.legacy.minisig"],
        ["minisign.pub", "signing.pub"],
        ["signing.key", "locked.key"],
        ["seal.key"],
        ["text.sealed"],
    ]
    files = [(n, (STORED / name).read_bytes()) for n, names in enumerate(kinds) for name in names]
    comment = (STORED / "colour.onnx.sealed.minisig").read_bytes().splitlines()[2]
    key = bytes(range(32))
    files += [(3, key), (3, base64.b64encode(key)), (5, comment)]
    return [bytes([kind]) + content for kind, content in files]


def feeds() -> list[bytes]:
    values = np.arange(24).reshape(4, 2, 3)
    files = [(1, values.astype("<f4").tobytes())]
    for version, dtype in [(1, "<f4"), (1, "|i1"), (2, ">f8"), (2, "<f2"), (3, ">i8"), (3, "|b1")]:
        for array in (values.astype(dtype), np.asfortranarray(values.astype(dtype))):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (version, 0))
            files += [(0, file.getvalue()), (1, file.getvalue())]

    nothing = hashlib.blake2b(digest_size=32).hexdigest()
    body = (
        f"[gst-tpu checkpoint]\nversion=1\nmodel={nothing}\ninputs={nothing}\nsettings={nothing}\n"
        f"position=3\nfinished=false\n\n[state 0]\nshape=1,2,3\ndata={'A' * 32}\n"
    ).encode()
    digest = hashlib.blake2b(body, digest_size=32).hexdigest()
    files += [(2, body + f"# digest {digest}\n".encode()), (3, body)]
    return [
        bytes([kind, layer]) + content
        for kind, content in files
        for layer in range(N_LAYERS if kind == 1 else 1)
    ]


def site() -> list[bytes]:
    example = (STORED.parents[1] / "examples/site.yaml").read_bytes()
    stages = b"    then:\n      - &a {model: a.onnx, tpuinfer: {top-k: 1}}\n      - *a\n"
    return [
        example,
        example + stages + b"password: x\nhosts: [a, b]\nkeep-bytes: 2GB\nshow-ids: off\n",
        b'[["gate", [[0, 0.5], [1, 0.5], [0.25, 1]]], ["b", [[0, 0], [1, 1]]]]',
    ]


def seeds() -> dict[str, list[bytes]]:
    units = [b"\x09\x10", b"\x65\x88", b"\x01\x9e", b"\x2a\x01"]
    packets = [start + unit for start in (b"\0\0\1", b"\0\0\0\2", b"\xff") for unit in units]
    return {"feeds": feeds(), "packets": packets, "site": site(), "trust": trust()}

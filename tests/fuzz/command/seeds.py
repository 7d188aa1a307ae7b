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

SETTINGS = [
    "listen: '[::]:80', password-file: site.yaml, storage: ~/events, version: 1.0",
    "listen: 8080, timeout: 1.5 s, idle-ignore: [{clock: '0,0,9,9'}], Keep_Bytes: 5e3 kB",
    "regions: zones, zones: {a: '0,0 50%,0 0.5,1', b: '1,2,3px,4'}, margin: 0.1, anchor: centre",
    "class-thresholds: {'a, b': 60%}, min-size: '20; c: 5%x3', ignore-areas: '1,2,3,4'",
    "tpuconvert: {tiles: 2x2, mean: [1, 2, 3], std: 4, input-size: 64x32, video-direction: 90r}",
    "tputrack: {ground: '0,0=0,0 9,0=1,0 9,9=1,1 0,9=0,1', lines: ['a: 0,0 1,1'], classes: ~}",
    "hide: [person], hide-areas: ['0,0,5%,5%'], hide-method: blur, font: Sans 9, hold: 1min",
    "events: cross enter, encoder: x264enc, pre-roll: 2h, stream-id: 'a@b', trusted-key: RW",
    "mqtt-uri: 'mqtts://a:b@broker.invalid:1/t', home-assistant: on, mqtt-ca-file: a:b",
    "then: {model: n, regions: objects, options: a=b, outputs: [y], device: cpu, decoder: ssd}",
]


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
        *(b"{model: m, cameras: {a: {uri: u}}, %s}" % text.encode() for text in SETTINGS),
        example + stages + b"password: x\nhosts: [a, b]\nkeep-bytes: 2GB\nshow-ids: off\n",
        b'[["gate", [[0, 0.5], [1, 0.5], [0.25, 1]]], ["b", [[0, 0], [1, 1]]]]',
    ]


def site_requests() -> list[bytes]:
    def ask(line: str, *headers: str, host: str = "localhost:8080", body: str = "") -> bytes:
        length = ["Content-Length: *"] if body else []
        return "\r\n".join(
            [f"{line} HTTP/1.1", f"Host: {host}", *headers, *length, "", body]
        ).encode()

    zones = '[["a \\"\\u732b", [[0, 0.5], [1, 0.5], [0.25, 1]]], ["b", [[0, 0], [1e-1, 1]]]]'
    paths = ["/", "/page.js", "/page.css", "/metrics", "/api/cameras", "/api/hours?hours=48"]
    paths += ["/api/cameras/a%2Fb/picture?after=1", "/api/events?limit=2", "/%ff/../x"]
    paths += ["/api/events?camera=door&label=person&before=3"]
    paths += [f"/api/events/{n}/{file}" for n in (1, 2, 3) for file in ("snapshot", "clip")]
    ranges = ["0-", "5-9", "-7", "139999-999999", "0-1,4-5", "9-2", "-999999", f"{2**63}-"]
    plain = [
        *(ask(f"GET {path}") for path in paths),
        *(ask("GET /api/events/1/clip", f"Range: bytes={text}") for text in ranges),
        ask("HEAD /api/events/1/clip", "Range: bytes=1-2") + ask("GET /", "Range: bytes=0-0"),
        ask("PUT /api/cameras/door/zones", body=zones),
        ask("PUT /api/cameras/a%2fb/ignore-areas", "Expect: 100-continue", body=zones),
        ask("PUT /api/cameras/door/lines", body='[["gate", [[0, 0], [1, 1]]]]'),
        ask("PUT /api/cameras/door/lines", body="[]"),
        ask("PUT /api/cameras/door/lines", "Transfer-Encoding: chunked") + b"2\r\n[]\r\n0\r\n\r\n",
        ask("PUT /api/cameras/door/lines", "Content-Length: 999999") + b"[]",
        ask("GET /page.css", "Origin: http://site.example", host="site.example"),
        ask("GET /page.css", "Sec-Fetch-Site: cross-site", host="[::1]:80"),
        ask("GET http://other.example/", "Connection: close", host="other.example"),
        b"GET /page.css HTTP/1.0\r\n\r\n",
    ]
    right, wrong = (
        ask("GET /api/hours", "Authorization: Basic " + base64.b64encode(pair).decode())
        for pair in (b"me:open sesame", b":")
    )
    guarded = [right, wrong * 21 + right, ask("GET /metrics")]
    return [b"0" + request for request in plain] + [b"1" + request for request in guarded]


def seeds() -> dict[str, list[bytes]]:
    units = [b"\x09\x10", b"\x65\x88", b"\x01\x9e", b"\x2a\x01"]
    packets = [start + unit for start in (b"\0\0\1", b"\0\0\0\2", b"\xff") for unit in units]
    return {
        "feeds": feeds(),
        "packets": packets,
        "site": site(),
        "site-requests": site_requests(),
        "trust": trust(),
    }

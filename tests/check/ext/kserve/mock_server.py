# SPDX-License-Identifier: LGPL-2.1-or-later
"""A small server of the Open Inference Protocol, on loopback, that misbehaves on request.

Its model's three scores are each picture's first pixel. The fault is `Mock.fault`, or else the
model's name. As a program it prints its port, then the batch size of each inference as that arrives,
or 0 for a question that "mute" ignores. Each line on its standard input lets "gated" reply once.
"""

import contextlib
import json
import queue
import socket
import ssl
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

JSON_SIZE = "Inference-Header-Content-Length"
PICTURE_SIZE = 8 * 8 * 3


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()

    def answer(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def admit(self):
        """Returns the fault to show, or None if the request has been dealt with."""
        mock, given = self.server, self.headers["Authorization"]
        mock.paths.append(self.path)
        mock.tokens.add(given)
        fault = mock.fault or unquote([*self.path.split("/"), "", ""][3])
        if mock.token and given != f"Bearer {mock.token}":
            self.answer(401, {"error": f"'{given}' is not valid"})
        elif mock.redirect:
            self.answer(307, b"", {"Location": mock.redirect + self.path})
        elif fault == "mute":
            mock.requests.put(SimpleNamespace(count=0))
            self.rfile.read()
        else:
            return fault
        return None

    def do_GET(self):
        mock, fault = self.server, self.admit()
        if fault is None:
            return
        if mock.extensions is None:
            self.answer(200, b"<html>")
        elif self.path == "/v2":
            self.answer(200, {"name": "mock", "extensions": mock.extensions})
        elif fault == "unknown":
            self.answer(404, {"error": "no such model"})
        elif fault == "echo":
            self.answer(404, {"error": f"no {self.path}, {unquote(self.path)}"})
        elif fault == "unversioned":
            self.answer(501, b"")
        elif self.path.endswith("/ready"):
            self.answer(400 if fault == "loading" else 200, b"")
        elif self.path.endswith("/config"):
            self.answer(200, mock.config)
        elif fault == "bad-metadata":
            self.answer(200, b"<html>")
        elif fault == "huge-metadata":
            self.answer(200, b" " * (2 << 20))
        else:
            image = {"name": "image", "datatype": "UINT8", "shape": mock.input_shape}
            scores = {"name": "scores", "datatype": mock.datatype, "shape": [-1, mock.n_classes]}
            self.answer(200, {"inputs": [image], "outputs": [scores]})

    def do_POST(self):
        mock = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (fault := self.admit()) is None:
            return
        split = int(self.headers[JSON_SIZE])
        asked, pictures = json.loads(body[:split]), body[split:]
        count = asked["inputs"][0]["shape"][0]
        assert asked["inputs"][0]["parameters"]["binary_data_size"] == len(pictures)
        assert asked["parameters"]["binary_data_output"] is True
        assert len(pictures) == count * PICTURE_SIZE
        mock.requests.put(SimpleNamespace(count=count, port=self.client_address[1], **asked))
        if mock.refusal and asked["parameters"]["priority"] > 1:
            self.answer(*mock.refusal)
            return
        if fault == "silent":
            self.rfile.read()
            return
        if fault == "replaced":
            mock.n_classes = 2
        if fault == "gated":
            mock.permits.acquire()
        mock.gate.wait()
        levels = [v for i in range(count) for v in pictures[i * PICTURE_SIZE :][: mock.n_classes]]
        floats = struct.pack(f"<{len(levels)}f", *(level / 255 for level in levels))
        self.reply(fault, count, bytes(levels) if mock.datatype == "UINT8" else floats)

    def reply(self, fault, count, data):
        output = {
            "name": "scores",
            "datatype": self.server.datatype,
            "shape": [count, self.server.n_classes + (fault == "reshaped")],
            "parameters": {"binary_data_size": len(data)},
        }
        text = b"[oops" if fault == "garbled" else json.dumps({"outputs": [output]}).encode()
        whole, headers = text + data, {JSON_SIZE: len(text)}
        self.close_connection = fault in ("cut", "endless", "hung-up", "closing")
        if fault == "broken":
            self.answer(500, {"error": f"out of memory\x1b[2J, {self.headers['Authorization']}"})
        elif fault == "expired":
            self.answer(503, {"error": "Request timeout expired"})
        elif fault == "too-large":
            self.answer(413, b"<html>")
        elif fault == "textual":
            self.answer(200, {"outputs": [output | {"parameters": {}, "data": [0, 0, 0]}]})
        elif fault == "cut":
            self.answer(200, whole[:-1], headers | {"Content-Length": len(whole)})
        elif fault == "endless":
            self.answer(200, whole, headers | {"Content-Length": None})
            while True:
                self.wfile.write(bytes(65536))
        elif fault == "chunked":
            chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in whole) + b"0\r\n\r\n"
            self.answer(
                200, chunks, headers | {"Content-Length": None, "Transfer-Encoding": "chunked"}
            )
        elif fault != "hung-up":
            wrong = {"short": whole[:-1], "oversized": whole + b"!", "empty": b""}
            self.answer(200, wrong.get(fault, whole), headers)


class Mock(ThreadingHTTPServer):
    """Holds its port from the start, and refuses connections until start()."""

    request_queue_size = 64
    fault = token = redirect = thread = None
    refusal = None  # the status and body for all but the most urgent level
    extensions = ("binary_tensor_data", "model_configuration")
    datatype = "FP32"
    n_classes = 3
    input_shape = (-1, 8, 8, 3)

    def __init__(self, host="127.0.0.1", port=0, certificate=None, **settings):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Handler, bind_and_activate=False)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind((host, port))
        self.port = self.socket.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        self.config = {"max_batch_size": 8}
        self.requests = queue.Queue()
        self.connections, self.paths, self.tokens = [], [], set()
        self.gate = threading.Event()  # replies wait while it is clear
        self.gate.set()
        self.permits = threading.Semaphore(0)
        vars(self).update(settings)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def start(self):
        self.server_activate()
        self.thread = threading.Thread(target=self.serve_forever, args=[0.02], daemon=True)
        self.thread.start()
        return self

    def kill(self):
        if self.thread:
            self.shutdown()
        self.socket.close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.gate.set()

    def next_request(self):
        return self.requests.get(timeout=60)


def main():
    mock = Mock().start()
    print(mock.port, flush=True)

    def tell():
        while True:
            print(mock.requests.get().count, flush=True)

    threading.Thread(target=tell, daemon=True).start()
    for _ in sys.stdin:
        mock.permits.release()


if __name__ == "__main__":
    main()

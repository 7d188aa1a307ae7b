# SPDX-License-Identifier: LGPL-2.1-or-later
"""What lies between a camera and its client."""

import contextlib
import select
import socket
import threading


class Cable(threading.Thread):
    """Carries one connection at a time to a server, until the test cuts it. From `late_word` on,
    it holds back what the server sends until the client says TEARDOWN."""

    def __init__(self, test, port, late_word=None):
        super().__init__(daemon=True)
        self.listener = test.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.target = port
        self.uri = f"rtsp://127.0.0.1:{self.listener.getsockname()[1]}/live"
        self.near, self.severed, self.requests = None, None, b""
        self.late_word, self.is_holding = late_word, threading.Event()
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            while True:
                self.near = self.listener.accept()[0]
                with self.near, socket.create_connection(("127.0.0.1", self.target)) as far:
                    self.carry(far)

    def carry(self, far):
        held = b""
        with contextlib.suppress(OSError):
            while True:
                source = select.select([self.near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is self.near:
                    self.requests = self.requests[-8192:] + data
                    if b"TEARDOWN" in data:
                        self.near.sendall(held)
                    far.sendall(data)
                elif held:
                    held += data
                elif self.late_word and self.late_word in data:
                    start = data.index(self.late_word)
                    self.near.sendall(data[:start])
                    held = data[start:]
                    self.is_holding.set()
                else:
                    self.near.sendall(data)

    def cut(self):
        self.severed = self.near
        with contextlib.suppress(OSError):
            self.severed.shutdown(socket.SHUT_RDWR)

    def is_renewed(self):
        """Whether the client has connected since the last cut."""
        return self.near is not self.severed

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Memory, threads and descriptors stay flat while a camera's connection is cut again and again.
TEST_RECONNECTIONS sets how often."""

import contextlib
import ctypes
import os
import random
import select
import socket
import statistics
import threading

from tpu_programs import Server, limit_time
from tpu_test import main
from watched import REPORT, Case, Watched, watch

COUNT = int(os.environ.get("TEST_RECONNECTIONS", "20"))


class Cable(threading.Thread):
    """Carries one connection at a time to a server, until the test cuts it. From `late_word` on,
    it holds back what the server sends until the client says TEARDOWN."""

    def __init__(self, test, port, late_word=None):
        super().__init__(daemon=True)
        self.listener = test.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.target = port
        self.uri = f"rtsp://127.0.0.1:{self.listener.getsockname()[1]}/live"
        self.near = None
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
        with contextlib.suppress(OSError):
            self.near.shutdown(socket.SHUT_RDWR)


class HeapInfo(ctypes.Structure):
    _fields_ = [("sizes", ctypes.c_size_t * 10)]


def measure():
    """Returns the bytes that malloc has handed out, the threads, and the descriptors."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapInfo
    sizes = mallinfo().sizes
    return sizes[4] + sizes[7], len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))


class Soak(Case):
    def test_reconnections_leave_nothing_behind(self):
        limit_time(self, 120 + 2 * COUNT)
        cable, chance = Cable(self, Server(self, mute=1).port), random.Random(1)
        source = f"tpucamerasrc name=camera uri={cable.uri} retry-interval=1000000"
        door = Watched(self, f"{source} ! {REPORT.format('', '')}")
        readings = []
        while door.stat("reconnections") < COUNT:
            before = door.stat("failures")
            door.wait_until(lambda: door.stat("state") == "online")
            readings.append(measure())
            cable.cut()
            door.wait_until(lambda before=before: door.stat("failures") > before)
            # Some connections also end while they are being set up.
            if chance.random() < 0.3:
                threading.Event().wait(chance.random() * 0.05)
                cable.cut()
            door.wait_until(lambda: not door.pipeline.get_bus().have_pending())
            for kept in (door.lines, door.warnings, door.texts):
                kept.clear()

        # A single reading may catch a connection that is only half set up.
        quarter = len(readings) // 4
        early = [statistics.median_low(column) for column in zip(*readings[quarter : 2 * quarter])]
        late = [statistics.median_low(column) for column in zip(*readings[-quarter:])]
        print(f"Bytes, threads and descriptors after {COUNT} reconnections: {early} -> {late}")
        self.assertLess(late[0] - early[0], 128 << 10)
        self.assertLessEqual(late[1], early[1] + 2)
        self.assertLessEqual(late[2], early[2])

    def test_it_stops_before_the_first_packet(self):
        """A first packet that came while rtspsrc was closing would raise a critical."""
        server = Server(self, mute=1)
        first_packet, answer_to_play = b"$\x00", b"RTP-Info"
        for word in first_packet, answer_to_play:
            cable = Cable(self, server.port, word)
            door = watch(self, cable.uri, "timeout=500000000")
            door.wait_until(cable.is_holding.is_set)
            failures = door.stat("failures")
            door.wait_until(lambda door=door, before=failures: door.stat("failures") > before)
            door.end()
            self.assertEqual(door.stat("received"), 0)


if __name__ == "__main__":
    main()

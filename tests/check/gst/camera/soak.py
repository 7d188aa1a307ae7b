# SPDX-License-Identifier: LGPL-2.1-or-later
"""Memory, threads and descriptors stay flat while a camera's connection is cut again and again.
TEST_RECONNECTIONS sets how often."""

import contextlib
import ctypes
import os
import random
import select
import socket
import threading

from tpu_programs import Server, limit_time
from tpu_test import main
from watched import REPORT, Case, Watched

COUNT = int(os.environ.get("TEST_RECONNECTIONS", "20"))


class Cable(threading.Thread):
    """Carries one connection at a time to a server, until the test cuts it."""

    def __init__(self, test, port):
        super().__init__(daemon=True)
        self.listener = test.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.target = port
        self.uri = f"rtsp://127.0.0.1:{self.listener.getsockname()[1]}/live"
        self.near = None
        self.start()

    def run(self):
        with contextlib.suppress(OSError):
            while True:
                self.near = self.listener.accept()[0]
                with self.near, socket.create_connection(("127.0.0.1", self.target)) as far:
                    self.carry(far)

    def carry(self, far):
        with contextlib.suppress(OSError):
            while True:
                source = select.select([self.near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is self.near else self.near).sendall(data)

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
        cable, chance = Cable(self, Server(self).port), random.Random(1)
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

        quarter = len(readings) // 4
        early = [min(column) for column in zip(*readings[quarter : 2 * quarter])]
        late = [min(column) for column in zip(*readings[-quarter:])]
        print(f"Bytes, threads and descriptors after {COUNT} reconnections: {early} -> {late}")
        self.assertLess(late[0] - early[0], 128 << 10)
        self.assertLessEqual(late[1], early[1] + 2)
        self.assertLessEqual(late[2], early[2])


if __name__ == "__main__":
    main()

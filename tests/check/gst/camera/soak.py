# SPDX-License-Identifier: LGPL-2.1-or-later
"""Memory, threads and descriptors stay flat while a camera's connection is cut again and again.
TEST_RECONNECTIONS sets how often."""

import ctypes
import os
import random
import statistics
import threading

from cable import Cable
from tpu_programs import Server, limit_time
from tpu_test import main
from watched import REPORT, Case, Watched, watch

COUNT = int(os.environ.get("TEST_RECONNECTIONS", "20"))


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
        # A connection that is cut in mid-setup may be given up only when its time is out.
        source = (
            f"tpucamerasrc name=camera uri={cable.uri} retry-interval=1000000 timeout=1000000000"
        )
        door = Watched(self, f"{source} ! {REPORT.format('', '')}")
        readings = []
        while door.stat("reconnections") < COUNT:
            # The camera is offline before it connects again, so this is never a dying connection.
            door.wait_until(lambda: cable.is_renewed() and door.stat("state") == "online")
            readings.append(measure())
            cable.cut()
            door.wait_until(cable.is_renewed)
            # Some connections also end while they are being set up.
            if chance.random() < 0.3:
                threading.Event().wait(chance.random() * 0.05)
                cable.cut()
            door.wait_until(lambda: not door.pipeline.get_bus().have_pending())
            for kept in (door.lines, door.warnings, door.texts):
                kept.clear()

        # A single reading may catch what is about to be freed, while a leak is in every late one.
        quarter = len(readings) // 4
        early = [statistics.median_high(column) for column in zip(*readings[quarter : 2 * quarter])]
        late = [min(column) for column in zip(*readings[-quarter:])]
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

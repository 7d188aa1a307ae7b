# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs examples/pipelines/count-people."""

import os
import tempfile
import unittest
from pathlib import Path

from tpu_test import DETECTOR, SOURCE, lines_of, main, run

SIDE = 128


def square_at(top):
    row = bytes(48) + b"\xff" * 32 + bytes(48)
    return bytes(SIDE * top) + row * 32 + bytes(SIDE * (SIDE - top - 32))


class CountPeople(unittest.TestCase):
    def test_one_who_goes_down_and_up_is_counted_each_way(self):
        with tempfile.TemporaryDirectory() as name:
            raw, clip, labels = (Path(name) / file for file in ("raw", "clip.avi", "labels.txt"))
            raw.write_bytes(b"".join(square_at(90 - abs(top)) for top in range(-88, 89, 2)))
            labels.write_text("person\n")
            line = (
                f"filesrc location={raw} ! rawvideoparse format=gray8 width={SIDE} height={SIDE} ! "
                f"videoconvert ! jpegenc ! avimux ! filesink location={clip}"
            )
            run("gst-launch-1.0", *line.split())
            example = SOURCE / "examples/pipelines/count-people"
            env = {**os.environ, "SINK": "fakesink"}
            done = run(example, DETECTOR, clip, "my door: 0,50% 100%,50%", labels, env=env)

        frames = lines_of(done.stdout)
        events = [(e["kind"], e.get("direction")) for frame in frames for e in frame["events"]]
        self.assertEqual(
            events, [("appear", None), ("cross", "in"), ("cross", "out"), ("end", None)]
        )
        people = [{"label": "person", "in": 1, "out": 1}]
        door = {"line": "my door", "in": 1, "out": 1, "classes": people}
        self.assertEqual(frames[-1]["counts"], [door])


if __name__ == "__main__":
    main()

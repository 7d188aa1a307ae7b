#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Decodes a detector's outputs in Python, and prints each frame's results as JSON.

The model has one output of [1, 4 + classes, boxes], as YOLOv8 has: the centre and size of each box
in pixels, and then its scores. gst-tpu reads that layout itself, so the two can be compared.
"""

import argparse
import sys

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import Gst, GstTpu


def decode(_infer: Gst.Element, decoding: GstTpu.Decoding) -> bool:
    data, shape = decoding.get_output(decoding.get_output_name(0))
    rows = np.frombuffer(data.get_data(), np.float32).reshape(shape)[0].T
    # NumPy drops the many weak rows far faster than a loop could.
    for row in rows[rows[:, 4:].max(axis=1) >= decoding.get_threshold()]:
        x, y, width, height = row[:4]
        best = row[4:].argmax()
        decoding.add_box(best, row[4 + best], x - width / 2, y - height / 2, width, height)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("video", help="a video or a picture")
    args = parser.parse_args()

    Gst.init(None)
    pipeline = Gst.parse_launch(
        "filesrc name=source ! decodebin ! videoconvert ! tpuinfer name=infer decoder=signal ! "
        "tpumeta location=- ! fakesink"
    )
    pipeline.get_by_name("source").set_property("location", args.video)
    infer = pipeline.get_by_name("infer")
    infer.set_property("model", args.model)
    infer.connect("decode", decode)

    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    # A short wait, so that Ctrl-C is noticed.
    while not (message := pipeline.get_bus().timed_pop_filtered(100 * Gst.MSECOND, ends)):
        pass
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    main()

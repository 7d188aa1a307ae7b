#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Adds a head to each upright person that a detector finds, and writes a copy with those hidden."""

import argparse
import sys

import gi

gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import Gst, GstTpu


def add_heads(editor: GstTpu.Editor, _frame: Gst.Buffer) -> None:
    meta = editor.get_meta()
    # tpuoverlay hides the whole of a frame that nobody has searched.
    if meta.get_inference(0)[1].status != GstTpu.Status.DONE:
        return
    for index in range(meta.get_n_objects()):
        found = meta.get_object(index)
        what = found.get_class()
        if what.get_label() not in ("person", None):
            editor.remove_object(index)
            continue
        x, y, width, height = found.get_box()
        head = editor.add_object("head", -1, what.get_score(), x, y, width, height / 4)
        editor.set_parent(head, index)
    editor.mark_searched()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("video")
    parser.add_argument("copy", help="a Matroska file to write")
    parser.add_argument("--labels", help="the names of the model's classes")
    args = parser.parse_args()

    Gst.init(None)
    pipeline = Gst.parse_launch(
        "filesrc name=source ! decodebin ! videoconvert ! tpuinfer name=infer ! "
        "tpumeta location=- ! tpuoverlay hide=head ! videoconvert ! jpegenc ! matroskamux ! "
        "filesink name=sink"
    )
    pipeline.get_by_name("source").set_property("location", args.video)
    pipeline.get_by_name("sink").set_property("location", args.copy)
    infer = pipeline.get_by_name("infer")
    infer.set_property("model", args.model)
    infer.set_property("labels", args.labels)
    GstTpu.pad_add_edit_probe(infer.get_static_pad("src"), "heads", add_heads)

    pipeline.set_state(Gst.State.PLAYING)
    bus, ends = pipeline.get_bus(), Gst.MessageType.EOS | Gst.MessageType.ERROR
    # A short wait, so that Ctrl-C is noticed.
    while not (message := bus.timed_pop_filtered(100 * Gst.MSECOND, ends)):
        pass
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    main()

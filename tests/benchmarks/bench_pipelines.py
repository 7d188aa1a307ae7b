# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs pipelines inside a benchmark's own process."""

from collections.abc import Iterator
from contextlib import contextmanager

import gi

gi.require_versions({"Gst": "1.0", "GstTpu": "1.0", "GstVideo": "1.0"})
from gi.repository import Gst, GstTpu, GstVideo

__all__ = ["Gst", "GstTpu", "GstVideo", "launched", "play_to_end"]

Gst.init(None)


@contextmanager
def launched(line: str) -> Iterator[Gst.Pipeline]:
    pipeline = Gst.parse_launch(line)
    try:
        yield pipeline
    finally:
        pipeline.set_state(Gst.State.NULL)


def play_to_end(pipeline: Gst.Pipeline) -> None:
    pipeline.set_state(Gst.State.PLAYING)
    wanted = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, wanted)
    if message.type == Gst.MessageType.ERROR:
        raise RuntimeError(message.parse_error()[0].message)

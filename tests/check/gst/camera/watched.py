# SPDX-License-Identifier: LGPL-2.1-or-later
"""A pipeline with a camera in it, whose messages a test waits for."""

import json
import tempfile
import unittest
from pathlib import Path

import gi
from tpu_programs import limit_time
from tpu_test import DETECTOR

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
QUICK = "retry-interval=100000000"
REPORT = f"tpuinfer model={DETECTOR} ! tputrack {{}} ! tpumeta post-messages=true {{}} ! fakesink"


class Case(unittest.TestCase):
    def setUp(self):
        limit_time(self, 120)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Watched:
    def __init__(self, test, line):
        self.pipeline = Gst.parse_launch(line)
        self.camera = self.pipeline.get_by_name("camera")
        self.lines, self.warnings, self.texts = [], [], []
        self.has_ended = False
        test.addCleanup(self.pipeline.set_state, Gst.State.NULL)
        self.pipeline.set_state(Gst.State.PLAYING)

    def stat(self, name):
        return self.camera.get_property("stats").get_value(name)

    def wait_until(self, condition, may_end=False):
        while not condition():
            message = self.pipeline.get_bus().timed_pop(20 * Gst.MSECOND)
            if not message:
                continue
            fields = message.get_structure()
            self.texts.append(fields.to_string() if fields else "")
            assert message.type != Gst.MessageType.ERROR, message.parse_error()
            if message.type == Gst.MessageType.EOS:
                assert may_end, "The stream has ended."
                self.has_ended = True
            elif message.type == Gst.MessageType.LATENCY:
                self.pipeline.recalculate_latency()
            elif message.type == Gst.MessageType.WARNING and message.src == self.camera:
                self.warnings.append(message.parse_warning()[0])
            elif fields and fields.get_name() == "tpu-results":
                self.lines.append(json.loads(fields.get_value("json")))

    def wait_for_line(self, condition):
        """Returns the first line from here on that meets the condition."""
        count = len(self.lines)
        self.wait_until(lambda: len(self.lines) > count and condition(self.lines[-1]))
        return self.lines[-1]

    def wait_for_box(self, width=64):
        return self.wait_for_line(
            lambda line: any(abs(found["box"]["width"] - width) < 1 for found in line["objects"])
        )

    def wait_for_event(self, kind):
        return self.wait_for_line(lambda line: kind in [e["kind"] for e in line.get("events", [])])

    def events(self, kind):
        return [e for line in self.lines for e in line.get("events", []) if e["kind"] == kind]

    def wait_for_warning(self, text):
        self.wait_until(lambda: any(text in warning.message for warning in self.warnings))

    def wait_for_end(self):
        self.wait_until(lambda: self.has_ended, may_end=True)

    def end(self):
        self.pipeline.send_event(Gst.Event.new_eos())
        self.wait_for_end()


def watch(test, uri, camera="", track="", meta=""):
    source = f'tpucamerasrc name=camera uri="{uri}" {QUICK} {camera}'
    return Watched(test, f"{source} ! {REPORT.format(track, meta)}")

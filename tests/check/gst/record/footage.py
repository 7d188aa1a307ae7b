# SPDX-License-Identifier: LGPL-2.1-or-later
"""Films to record, a pipeline that records them, and what FFmpeg makes of the files."""

import json
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

import gi
import numpy as np
from tpu_test import DETECTOR

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
RATE = 10
PATIENCE = 120
FIND = f'tpuinfer model="{DETECTOR}" threads=1'
TRACK = f'{FIND} ! tputrack lines="gate: 50%,0 50%,100%"'


def draw(number, x=None, side=24, size=(128, 96)):
    """A frame with its number in blue blocks along the top, and perhaps a striped white square."""
    frame = np.full((96, 128, 3), 40, np.uint8)
    for bit in range(8):
        frame[:16, 16 * bit : 16 * bit + 16, 2] = 250 if number >> bit & 1 else 0
    if x is not None:
        square = frame[32 : 32 + side, max(x, 0) : max(x + side, 0)]
        square[:] = 250
        square[np.arange(side) % 4 >= 2, :, 1:] = 90
    return frame[np.arange(size[1]) * 96 // size[1]][:, np.arange(size[0]) * 128 // size[0]]


def film(length, *crossings, **options):
    """The square swings over the middle of the frame at each of the frames `crossings`."""
    frames = []
    for number in range(length):
        x = 28 + sum(
            (-1) ** turn * min(max(6 * (number - crossing + 5), 0), 48)
            for turn, crossing in enumerate(crossings)
        )
        frames.append(draw(number, x, **options))
    return frames


def number_of(frame):
    step = frame.shape[1] / 8
    row = frame[frame.shape[0] // 12]
    return sum(1 << bit for bit in range(8) if row[int((bit + 0.5) * step), 2] > 125)


def has_stripes(frame):
    green = frame[32:56, :, 1].astype(int)
    return np.abs(green[0::4] - green[2::4]).mean(axis=0).max() > 60


def probe(path):
    """What ffprobe says of the only stream, with its packets. It must have no complaint."""
    done = subprocess.run(
        ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_packets", path],
        capture_output=True,
        check=True,
    )
    assert not done.stderr, done.stderr
    found = json.loads(done.stdout)
    (stream,) = found["streams"]
    return stream | {"packets": found["packets"]}


def decode(path):
    """Every frame, as RGB. FFmpeg must have no complaint."""
    words = ["ffmpeg", "-v", "error", "-threads", "1", "-i", path, "-fps_mode", "passthrough"]
    words += ["-vf", "setpts=N/TB", "-c:v", "ppm", "-f", "image2pipe", "-"]
    done = subprocess.run(words, capture_output=True, check=True)
    assert not done.stderr, done.stderr
    width, height = map(int, done.stdout.split(maxsplit=3)[1:3])
    head, size = len(f"P6\n{width} {height}\n255\n"), width * height * 3
    frames = np.frombuffer(done.stdout, np.uint8).reshape(-1, head + size)
    return frames[:, head:].reshape(-1, height, width, 3)


class Recorder:
    """A playing pipeline, and all that it has said."""

    def __init__(self, folder, settings="", before=TRACK, source="appsrc name=source format=time"):
        rolls = [
            f"{roll}={Gst.SECOND}" for roll in ("pre-roll", "post-roll") if roll not in settings
        ]
        settings = " ".join([settings, *rolls])
        self.pipeline = Gst.parse_launch(
            f'{source} ! {before} ! tpurecord name=record location="{folder}" {settings} ! '
            "tpumeta name=meta ! fakesink sync=false async=false"
        )
        self.lines, self.news, self.warnings, self.errors = [], [], [], []
        self.pushed, self.has_ended = 0, False
        self.on_news = lambda: None
        self.changed = threading.Condition()
        self["meta"].connect("results", self.take_line)
        self.pipeline.get_bus().set_sync_handler(self.take_message)

    def __getitem__(self, name):
        return self.pipeline.get_by_name(name)

    def take_line(self, _, text):
        with self.changed:
            self.lines.append(json.loads(text))
            self.changed.notify_all()

    def take_message(self, _, message):
        if message.has_name("tpu-recording"):
            self.on_news()
        with self.changed:
            if message.has_name("tpu-recording"):
                fields = message.get_structure()
                self.news.append((fields.get_string("file"), fields.get_string("state")))
            elif message.type == Gst.MessageType.WARNING and message.src == self["record"]:
                self.warnings.append(message.parse_warning()[0].message)
            elif message.type == Gst.MessageType.ERROR:
                self.errors.append(message.parse_error()[0].message)
            self.has_ended |= message.type == Gst.MessageType.EOS
            self.changed.notify_all()
        return Gst.BusSyncReply.DROP

    def wait(self, condition):
        with self.changed:
            assert self.changed.wait_for(lambda: self.errors or condition(), PATIENCE), self.news
        assert not self.errors, self.errors

    def play(self):
        self.pipeline.set_state(Gst.State.PLAYING)
        return self

    def push(self, frames):
        """Returns when the frames have passed the recorder."""
        self.play()
        for frame in frames:
            height, width, _ = frame.shape
            caps = f"video/x-raw,format=RGB,width={width},height={height},framerate={RATE}/1"
            buffer = Gst.Buffer.new_wrapped(frame.tobytes())
            buffer.pts, buffer.duration = self.pushed * Gst.SECOND // RATE, Gst.SECOND // RATE
            self["source"].emit("push-sample", Gst.Sample(buffer, Gst.Caps(caps), None, None))
            self.pushed += 1
        self.wait(lambda: len(self.lines) >= self.pushed)
        return self

    def end(self):
        self["source"].emit("end-of-stream")
        self.wait(lambda: self.has_ended)
        return self.stop()

    def stop(self):
        self.pipeline.set_state(Gst.State.NULL)
        return self

    def events(self):
        """Those that name a file, each with the number of its frame."""
        return [
            event | {"frame": line["frame"]}
            for line in self.lines
            for event in line.get("events", [])
            if "clip" in event or "snapshot" in event
        ]

    def clips(self, state="complete"):
        return [name for name, said in self.news if said == state and name.endswith(".mp4")]


class Case(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.top / "events"

    def recorder(self, *words, **more):
        recorder = Recorder(self.folder, *words, **more)
        self.addCleanup(recorder.stop)
        return recorder

    def files(self):
        paths = self.folder.rglob("*")
        return {str(path.relative_to(self.folder)) for path in paths if path.is_file()}

    def numbers(self, name):
        return [number_of(frame) for frame in decode(self.folder / name)]

    def assert_covers(self, name, first, last):
        """The clip has every frame from `first` to `last` once, in order, and not many more."""
        numbers = self.numbers(name)
        self.assertEqual(numbers, list(range(numbers[0], numbers[-1] + 1)))
        self.assertTrue(first - RATE <= numbers[0] <= first, (first, numbers))
        self.assertTrue(last <= numbers[-1] <= last + 6, (last, numbers))

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs gst-tpu-site on a clip in which a white box goes from left to right, again and again."""

import base64
import functools
import http.client
import json
import os
import queue
import re
import signal
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

import numpy as np
from tpu_test import BUILD, DETECTOR, run

PROGRAM = BUILD / "tools/gst-tpu-site/gst-tpu-site"
WIDTH, HEIGHT, RATE = 320, 192, 20
GATE = "gate: 50%,100% 50%,0"
PATIENCE = int(os.environ.get("CK_DEFAULT_TIMEOUT", "60"))
CLIPS = tempfile.TemporaryDirectory()


@functools.cache
def make_clip():
    """The box has fine black stripes, which hiding wipes out."""
    raw, clip = Path(CLIPS.name, "clip.raw"), Path(CLIPS.name, "clip.mp4")
    frames = np.full((30, HEIGHT, WIDTH), 40, np.uint8)
    for index, frame in enumerate(frames[:24]):
        frame[64:128, 16 + 10 * index : 80 + 10 * index] = 255
        frame[80:112:4, 16 + 10 * index : 80 + 10 * index] = 0
    raw.write_bytes(frames.tobytes())
    line = (
        f"filesrc location={raw} ! rawvideoparse format=gray8 width={WIDTH} height={HEIGHT} "
        f"framerate={RATE}/1 ! videoconvert ! video/x-raw,format=I420 ! "
        f"x264enc key-int-max=10 speed-preset=ultrafast ! mp4mux ! filesink location={clip}"
    )
    run("gst-launch-1.0", "-q", *line.split())
    return clip


def wait_for(condition):
    """Returns the first true value of `condition`, for a state that sends no word of itself."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return value


class SiteCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "site.yaml"
        self.password = None
        (self.folder / "clip.mp4").symlink_to(make_clip())
        (self.folder / "box.onnx").write_bytes(DETECTOR.read_bytes())
        (self.folder / "labels.txt").write_text("box\n")

    def write(self, cameras, **top):
        """`cameras` has each one's settings. JSON is YAML too."""
        usual = {"listen": "127.0.0.1:0", "model": "box.onnx", "labels": "labels.txt"}
        brief = {"uri": "clip.mp4", "pre-roll": "300ms", "post-roll": "300ms", "max-age": "200ms"}
        self.file.write_text(json.dumps({**usual, **brief, **top, "cameras": cameras}, indent=1))

    def start(self):
        self.process = subprocess.Popen([PROGRAM, self.file], stderr=subprocess.PIPE, text=True)
        self.lines, self.log = queue.Queue(), []
        self.reader = threading.Thread(target=self.read_log, args=(self.process, self.lines))
        self.reader.start()
        self.addCleanup(self.stop)
        self.port = int(self.wait_for_line(r"The site is at http://.*:(\d+)/")[1])

    def read_log(self, process, lines):
        with process.stderr:
            for line in process.stderr:
                self.log.append(line)
                lines.put(line)
        lines.put(None)

    def wait_for_line(self, pattern):
        while line := self.lines.get(timeout=PATIENCE):
            if found := re.search(pattern, line):
                return found
        raise AssertionError("".join(self.log))

    def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
            status = self.process.wait(PATIENCE)
            self.reader.join()
            self.assertEqual(status, 0 if how == signal.SIGTERM else -how, "".join(self.log))

    def reload(self):
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for_line("Nothing was changed|started anew.*")[0]

    def ask(self, path, method="GET", body=None, **headers):
        """Returns the response, with its `body`. A header's name has _ for -."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.password:
            pair = base64.b64encode(f"any:{self.password}".encode()).decode()
            headers["Authorization"] = f"Basic {pair}"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def get(self, path):
        response = self.ask(path)
        self.assertEqual(response.status, 200, response.body)
        return json.loads(response.body)

    def fetch(self, path):
        """Returns the body, or None while there is none."""
        response = self.ask(path)
        return response.body if response.status == 200 else None

    def camera(self, name):
        return next(camera for camera in self.get("/api/cameras") if camera["name"] == name)

    def count(self, name):
        return sum(count["in"] for count in self.camera(name)["counts"])

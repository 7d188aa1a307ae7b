# SPDX-License-Identifier: LGPL-2.1-or-later
"""Programs that run beside a test: the examples, and cameras on loopback."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path


class Program:
    """Runs in a process group of its own, until the test ends."""

    def __init__(self, test, *words, stderr=subprocess.STDOUT, **env):
        self.process = subprocess.Popen(
            [str(word) for word in words],
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            env={**os.environ, **env},
            start_new_session=True,
        )
        self.lines = []
        test.addCleanup(self.stop, signal.SIGKILL)

    def wait_for(self, text):
        for line in self.process.stdout:
            self.lines.append(line)
            if text in line:
                return line
        raise AssertionError(f"It ended without saying {text!r}:\n{''.join(self.lines[-20:])}")

    def stop(self, number):
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)
            self.process.communicate()
        return self.process.returncode


class Server(Program):
    """The options are those of camera_server.py."""

    def __init__(self, test, port=0, kind="rtsp", **options):
        script = Path(__file__).with_name("camera_server.py")
        folder = test.enterContext(tempfile.TemporaryDirectory())
        options.update(port=port, kind=kind, folder=folder)
        words = [f"--{name}={value}" for name, value in options.items()]
        super().__init__(test, sys.executable, "-B", script, *words, stderr=None)
        self.port = int(self.process.stdout.readline())
        scheme = "rtsp" if kind == "rtsp" else "http"
        self.uri = f"{scheme}://127.0.0.1:{self.port}/live{'.m3u8' if kind == 'hls' else ''}"


def limit_time(test, seconds):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    test.addCleanup(signal.alarm, 0)

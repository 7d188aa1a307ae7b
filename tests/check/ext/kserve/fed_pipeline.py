# SPDX-License-Identifier: LGPL-2.1-or-later
"""A gst-launch that is given its frames one by one, so that a test can act between them."""

import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time

PATIENCE = 60


class Pipeline:
    """Frame n is `side` pixels square, and every byte of it is n."""

    def __init__(self, *properties, side=8, flags=("-q",), env=None):
        self.side, self.n_fed, self.n_read = side, 0, 0
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        reader, writer = os.pipe()
        source = f"fdsrc ! rawvideoparse format=rgb width={side} height={side} ! tpuinfer"
        sink = f"! tpumeta location=/dev/fd/{writer} ! fakesink async=false"
        self.process = subprocess.Popen(
            ["gst-launch-1.0", *flags, *source.split(), *properties, *sink.split()],
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            pass_fds=[writer],
            env=os.environ | {"GST_DEBUG": "*:0"} | (env or {}),
        )
        os.close(writer)
        self.lines = queue.Queue()
        threading.Thread(target=self.collect, args=[reader], daemon=True).start()

    def collect(self, reader):
        with open(reader, encoding="utf-8") as lines:
            for line in lines:
                self.lines.put(json.loads(line))
        self.lines.put(None)

    def feed(self, count=1):
        for _ in range(count):
            self.process.stdin.write(bytes([self.n_fed % 256]) * (self.side**2 * 3))
            self.n_fed += 1
        self.process.stdin.flush()

    def read(self):
        """Returns the next frame's line, with the fields of its first inference merged in."""
        line = self.lines.get(timeout=PATIENCE)
        assert line, self.output()
        assert line["frame"] == self.n_read, line
        self.n_read += 1
        return line | line["inferences"][0]

    def step(self, count=1):
        self.feed(count)
        return [self.read() for _ in range(count)]

    def step_until(self, count=1, **wanted):
        """Feeds frames, as a camera would, until one has the fields wanted. Returns them all."""
        lines, end = [], time.monotonic() + PATIENCE
        while not any(wanted.items() <= line.items() for line in lines[-count:]):
            assert time.monotonic() < end, f"{wanted}: {lines[-1]}\n{self.output()}"
            time.sleep(0.02 if lines else 0)
            lines += self.step(count)
        return lines

    def output(self):
        return os.pread(self.log.fileno(), 1 << 26, 0).decode(errors="replace")

    def finish(self, interrupt=False):
        """Ends with EOS, or goes straight to NULL. Returns what gst-launch printed."""
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        else:
            self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0, self.output()
        return self.output()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self.log.close()

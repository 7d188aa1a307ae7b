# SPDX-License-Identifier: LGPL-2.1-or-later
"""A test that runs in an empty folder of its own."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tpu_test import TOOL, run


def tool(*words, status=0):
    return run(TOOL, *words, status=status)


def launch(line):
    return run("gst-launch-1.0", "-q", *line.split()).stdout


def ball(frames, width=96, height=64):
    caps = f"video/x-raw,format=I420,width={width},height={height},framerate=10/1"
    return f"videotestsrc num-buffers={frames} pattern=ball ! {caps}"


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


def results(line):
    """A frame's line without its clock times."""
    return {key: value for key, value in line.items() if key not in ("time", "inferences")}


class Scratch(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)
        state = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, XDG_STATE_HOME=state))

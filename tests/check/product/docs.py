# SPDX-License-Identifier: LGPL-2.1-or-later
"""Holds the build to the public surface, and the reference and pipelines in the docs to it."""

import os
import re
import shlex
import sys
import tempfile
import unittest
from pathlib import Path

from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, lines_of, main, run

sys.path.append(str(SOURCE / "scripts/lib"))
import surface

REFERENCE = SOURCE / "docs/elements.md"


class Docs(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def updated(self, text):
        page = self.folder / "page.md"
        page.write_text(text)
        run(sys.executable, "-B", SOURCE / "scripts/lib/reference.py", page, page)
        return page.read_text()

    def test_the_reference_equals_gst_inspect(self):
        page = REFERENCE.read_text()
        self.assertEqual(page, self.updated(page), "Run scripts/update-reference.")

    def test_a_reference_from_nothing_has_every_property(self):
        page = self.updated("")
        for element in ("tpuconvert", "tpuinfer", "tputrack", "tpumeta", "tpuoverlay"):
            table = page.split(f"## {element}\n")[1].split("\n## ")[0]
            listed = run("gst-inspect-1.0", element).stdout.count("flags: ")
            inherited = 2 if element == "tpuinfer" else 3
            shared = table.partition("as on `tpuinfer`:")[2].count("`") // 2
            self.assertEqual(table.count("\n| `") + shared, listed - inherited, element)
        self.assertIn("| `batch-size` | `1` (1..64) |", page)
        self.assertIn("| `max-frames`† | `0` (0..1024) |", page)

    def test_our_side_of_each_comparison_runs(self):
        text = (SOURCE / "docs/comparison.md").read_text()
        lines = [line for line in re.findall(r"```sh\n([^`]*)```", text) if "tpuinfer" in line]
        self.assertEqual(len(lines), text.count("\n## "))

        os.chdir(self.folder)
        self.addCleanup(os.chdir, SOURCE)
        Path("yolov8n.onnx").symlink_to(DETECTOR)
        Path("yolov8n.labels.txt").write_text("car\n")
        Path("colour.onnx").symlink_to(MODELS / "colour.onnx")
        for name in ("yolov8n", "ssd", "ssd_edgetpu"):
            Path(f"{name}.tflite").symlink_to(MODELS / "colour.tflite")
        camera = "videotestsrc num-buffers=6 pattern=ball background-color=0xff0000ff"
        run(
            "gst-launch-1.0", *f"{camera} ! x264enc ! mp4mux ! filesink location=street.mp4".split()
        )

        for line in lines:
            with self.subTest(line):
                line = re.sub(r"mqtt-uri=\S+|location=-", "", line.replace("\\\n", " "))
                line = line.replace("yolov8n.onnx", "yolov8n.onnx labels=yolov8n.labels.txt")
                line = re.sub(r"\w+sink$", "tpumeta location=- ! fakesink", line.strip())
                command, *words = shlex.split(line.replace("v4l2src", camera))
                frames = lines_of(run(command, "-q", *words).stdout)
                self.assertEqual(len(frames), 6)
                self.assertTrue(any("objects" in frame or "classes" in frame for frame in frames))


class Surface(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.built = surface.list_all(BUILD)

    def test_the_build_has_the_recorded_surface(self):
        if complaint := surface.compare(surface.read_record(), self.built):
            self.fail(complaint)

    def test_a_removal_or_a_change_is_a_broken_promise(self):
        line = "element tpuinfer property batch-size default 1"
        for built in (self.built - {line}, self.built - {line} | {line + "0"}):
            self.assertRegex(surface.compare(self.built, built), f"(?s)^Users rely on.*{line}\n")

    def test_an_addition_must_be_recorded(self):
        complaint = surface.compare(self.built, self.built | {"command run --new"})
        self.assertRegex(complaint, "(?s)update-reference.*command run --new")
        self.assertNotIn("Users rely on", complaint)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Types the commands of the guide and the troubleshooting page into a shell, in their order.

Generated files stand in for the demo's: the model finds a white box, which crosses the clip from
left to right.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path

from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, TOOL, lines_of, main, run

sys.path.append(str(SOURCE / "tests/check/tools/site"))
from harness import PATIENCE, PROGRAM, make_clip, wait_for

FRAMES = 30
# What a test cannot have: a screen, a camera, and the time for a benchmark.
STAND_INS = {
    "autovideosink": "fakesink",
    "/dev/video0": "v4l2:///absent",
    "--sweep": "--sweep --runs 2",
}
FENCE = re.compile(r"```\w+\n(.*?)```", re.DOTALL)


def read_sections(page):
    """Returns the text under each heading of the second level."""
    _, *parts = re.split(r"(?m)^## (.*)\n", (SOURCE / "docs" / page).read_text())
    return dict(zip(parts[::2], parts[1::2], strict=True))


def list_commands(text):
    return re.findall(r"(?m)^    (\S.*)", FENCE.sub("", text).replace("\\\n", ""))


def list_objects(path):
    return [one for line in lines_of(path.read_text()) for one in line.get("objects", [])]


class Manual(unittest.TestCase):
    def setUp(self):
        self.checkout = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.checkout
        path = f"{TOOL.parent}:{PROGRAM.parent}:{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path}

    def start(self, command):
        self.assertNotIn("://", command, "A test must not contact the hosts of an example.")
        for real, stand_in in STAND_INS.items():
            command = command.replace(real, stand_in)
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process):
        printed, _ = process.communicate()
        self.assertEqual(process.returncode, 0, f"{process.args[-1]}\n{printed}")
        return printed

    def type_in(self, command):
        """Returns all that the command prints."""
        return self.finish(self.start(command))

    @contextlib.contextmanager
    def leave_running(self, command, awaited):
        """Gives the first line that has `awaited`, and presses Ctrl+C afterwards."""
        process = self.start(f"exec env {command}")
        try:
            yield next(line for line in process.stdout if awaited in line)
        finally:
            process.send_signal(signal.SIGINT)
            self.finish(process)

    def follow(self, text):
        """Saves the files that a section shows, and returns what each of its commands prints."""
        self.save_files(text)
        return [self.type_in(command) for command in list_commands(text)]

    def save_files(self, text):
        for name, content in re.findall(
            rf"Save \w+ as `(.*?)`:\s+{FENCE.pattern}", text, re.DOTALL
        ):
            (self.folder / name).write_text(content)

    def stand_in_for_the_demo(self):
        samples = self.checkout / ".deps/demo"
        samples.mkdir(parents=True)
        shutil.copy(DETECTOR, samples / "yolox_nano.onnx")
        shutil.copy(make_clip(), samples / "bikes.mp4")
        (self.checkout / "demo-output").mkdir()
        (self.checkout / "examples/labels").mkdir(parents=True)
        # The real list is too long for a model of one class.
        names = (SOURCE / "examples/labels/coco80.txt").read_text().splitlines()
        (self.checkout / "examples/labels/coco80.txt").write_text(names[0])

    def get_the_first_result(self, text):
        demo, copy, shell, *commands = list_commands(text)
        self.assertTrue(os.access(SOURCE / demo, os.X_OK))
        self.stand_in_for_the_demo()
        self.type_in(copy)
        self.folder = Path(
            self.type_in(shell.replace("-C build", f"-C '{BUILD}'") + " pwd").strip()
        )
        for command in commands:
            self.type_in(command)
        self.assertTrue((self.folder / "drawn/bikes.mp4").stat().st_size)
        for name in ("found.jsonl", "results.jsonl"):
            self.assertEqual(len(lines_of((self.folder / name).read_text())), FRAMES)
            self.assertEqual({one["label"] for one in list_objects(self.folder / name)}, {"person"})

    def count_people(self, text):
        # Every frame that max-rate chooses is inferred, however busy this machine is.
        self.follow(text.replace("max-rate=10 !", "max-rate=10 when-busy=wait !"))
        (count,) = lines_of((self.folder / "door.jsonl").read_text())[-1]["counts"]
        self.assertEqual((count["line"], count["in"], count["out"]), ("door", 1, 0))

    def bring_a_model(self, text):
        shutil.copy(MODELS / "colour-bare.onnx", self.folder / "mine.onnx")
        (self.folder / "mine.txt").write_text("red\ngreen\nblue\n")
        picture = "videotestsrc num-buffers=1 pattern=red ! jpegenc ! filesink"
        run("gst-launch-1.0", *picture.split(), f"location={self.folder / 'known.jpg'}")
        report, presets, _, result, _ = self.follow(text)
        self.assertIn("(assumed)", report)
        self.assertRegex(presets, r"preprocess=imagenet +red")
        self.assertRegex(result, r'"classes":\[\{"model":"mine","class":0,"label":"red"')
        person, *_ = list_objects(self.folder / "people.jsonl")
        self.assertEqual(person["classes"][0]["model"], "mine")

    def write_an_application(self, text):
        self.assertEqual(self.follow(text), ["Person 1 went in.\n"])

    def run_a_site(self, text):
        self.save_files(text.replace("cameras:\n", "listen: 127.0.0.1:0\ncameras:\n"))
        check, start = list_commands(text)
        self.type_in(check)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with self.leave_running(start, "The site is at") as line:

            def count_at_the_door():
                with direct.open(line.split()[-1] + "api/cameras", timeout=PATIENCE) as response:
                    cameras = {one["name"]: one for one in json.load(response)}
                self.assertEqual(set(cameras), {"door", "yard"})
                return sum(count["in"] for count in cameras["door"]["counts"])

            wait_for(count_at_the_door)

    def look_for_trouble(self):
        sections = read_sections("troubleshooting.md")
        (watch,) = list_commands(sections.pop("A camera is offline"))
        with self.leave_running(watch, "WARNING: ") as warning:
            self.assertRegex(warning, "is offline.*/absent")

        answers = {
            "No boxes": r'(?s)Family: .*"label":"person"',
            "Boxes in the wrong place": r'"box":',
            "It is slow": r"instances=\d+",
            "Frames are skipped": r"is skipped: interval or max-rate",
            "Anything else": r"(?m)^cpu\b",
        }
        for heading, text in sections.items():
            with self.subTest(heading):
                self.assertRegex("".join(self.follow(text)), answers[heading])

    def test_a_reader_gets_what_the_pages_promise(self):
        steps = (
            self.get_the_first_result,
            self.count_people,
            self.bring_a_model,
            self.write_an_application,
            self.run_a_site,
        )
        for step, text in zip(steps, read_sections("guide.md").values(), strict=True):
            step(text)
        self.look_for_trouble()


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the zoo and the acceptance cases of ../shared, in place."""

import json
import re
import subprocess
import sys
import tempfile
import unittest

from tpu_test import BUILD, SHARED, main

# At 480x640 this picture lies two and a half cells from where it does in the square. That moves the
# scores of these two past the tolerance, as it does when LiteRT runs the uncut file on it there.
MOVED_BY_THE_CUT = {"yolov5n-int8.tflite/bus", "yolo26n_int8.tflite/bus"}


class Check(unittest.TestCase):
    def run_check(self, folder, *names):
        program = SHARED / folder / "check"
        if not program.exists():
            self.skipTest(f"../shared/{folder} is absent")
        words = ["meson", "devenv", "-C", BUILD, sys.executable, "-B", program, *names]
        # The report has the verdict, case by case.
        done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
        print(done.stdout)
        return done.stdout

    def check(self, folder, *names):
        self.assertRegex(self.run_check(folder, *names), r"\n[1-9]\d* passed, 0 failed")


class Zoo(Check):
    def test_each_model_gives_its_results(self):
        report = self.run_check("zoo")
        self.assertRegex(report, r"\n[1-9]\d* passed, ")
        self.assertLessEqual(set(re.findall(r"^FAIL (.*)", report, re.MULTILINE)), MOVED_BY_THE_CUT)

        cases = json.loads((SHARED / "zoo/cases.json").read_text())
        uncut = [
            case | {"infer": case["infer"] | {"input-size": "model"}}
            for case in cases
            if case["name"] in MOVED_BY_THE_CUT
        ]
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(uncut, file)
            file.flush()
            self.check("zoo", "--cases", file.name)


class MoreZoo(Check):
    def test_each_model_gives_its_results(self):
        self.check("zoo", "--cases", SHARED / "zoo/more.json")


class Models(Check):
    def test_models_are_read_as_their_publishers_give_them(self):
        self.check("cases", "models")


class Data(Check):
    def test_nothing_is_lost(self):
        self.check("cases", "data")


class Geometry(Check):
    def test_results_follow_the_video(self):
        self.check("cases", "geometry")


class Media(Check):
    def test_the_files_that_people_have_are_read(self):
        self.check("cases", "media")


class Privacy(Check):
    def test_no_face_or_password_is_shown(self):
        self.check("cases", "privacy")


class Live(Check):
    def test_the_cases_that_do_not_measure_time(self):
        self.check(
            "cases",
            "live/few-buffers-are-asked-for",
            "live/full-low-queue-leaves-the-urgent-stream",
            "live/gray16-frames",
            "live/nv16-frames",
            "live/python-objects-outlive-their-sample",
            "live/tputrack-after-imagefreeze",
        )


if __name__ == "__main__":
    main()

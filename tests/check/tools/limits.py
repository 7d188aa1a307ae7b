# SPDX-License-Identifier: LGPL-2.1-or-later
"""Input far past a limit is refused by a process that has little memory and CPU time to do it in."""

import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
from scratch import Scratch
from tpu_test import DETECTOR, MODELS, TOOL, main

MEBIBYTE, GIBIBYTE = 1 << 20, 1 << 30


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def capped(*words):
    return subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, preexec_fn=cap, check=False
    )


def sparse(name, size):
    with open(name, "ab") as file:
        file.truncate(size)
    return name


def pipeline(source, *elements):
    return "gst-launch-1.0", "-q", *source.split(), "!", *elements, "!", "fakesink"


class Limits(Scratch):
    def setUp(self):
        super().setUp()
        shutil.copy(DETECTOR, "m.onnx")

    def assert_refused(self, cause, *words):
        done = capped(*words)
        # A signal, as for the CPU time or a failed allocation, makes it negative.
        self.assertGreater(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, cause)

    def test_the_cap_leaves_room_for_a_model_and_no_more(self):
        done = capped(*pipeline("videotestsrc num-buffers=3", "tpuinfer", "model=m.onnx"))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("MemoryError", capped("python3", "-c", f"bytearray({GIBIBYTE})").stderr)

    def test_a_model_file(self):
        for name in ("m.onnx", "m.tflite"):
            self.assert_refused(r"2.0\sGiB", TOOL, "inspect", sparse(name, 50 * GIBIBYTE))

    def test_side_files(self):
        big = sparse("big", 50 * GIBIBYTE)
        for option in ("--labels", "--description"):
            for name, cause in ((big, r"16.0\sMiB"), ("/dev/zero", "not a regular file")):
                self.assert_refused(cause, TOOL, "inspect", "m.onnx", option, name)

    def test_keys_and_signatures(self):
        big = sparse("big", 50 * GIBIBYTE)
        for option in ("--trusted-key", "--key-file"):
            self.assert_refused(r"64.0\sKiB", TOOL, "inspect", "m.onnx", option, big)

    def test_a_password_says_what_memory_it_needs(self):
        Path("password").write_text("secret")
        self.assert_refused("1 GiB of free memory", TOOL, "keygen", "--password-file", "password")
        self.assertEqual(list(Path().glob("gst-tpu.*")), [])

    def test_labels(self):
        for name, text, cause in (
            ("many.txt", "a\n" * 7_000_000, "262144"),
            ("far.txt", "0 a\n2000000000 b\n", "262144"),
            ("long.txt", "a" * (15 * MEBIBYTE), "1024"),
            ("many.json", "[" + "0," * 7_000_000 + "0]", "1000000 values"),
            ("many.yaml", "names: [" + "a," * 7_000_000 + "a]", "1000000 values"),
            ("deep.json", "[" * (15 * MEBIBYTE), "32 levels"),
            ("deep.yaml", "names: " + "[" * (15 * MEBIBYTE), "32 levels"),
        ):
            with self.subTest(name):
                Path(name).write_text(text)
                self.assert_refused(cause, TOOL, "inspect", "m.onnx", "--labels", name)

    def test_a_nested_graph(self):
        self.assert_refused("32 deep", TOOL, "inspect", MODELS / "deeply-nested.onnx")

    def test_a_tensor(self):
        with open("big.npy", "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (1, 10 * GIBIBYTE)}
            np.lib.format.write_array_header_1_0(file, header)
        feed = "--input", "x=" + sparse("big.npy", 128 + 40 * GIBIBYTE), "--ignore-outputs"
        self.assert_refused(r"limit.* 1(.0)?\sGiB", TOOL, "run", MODELS / "echo-free.onnx", *feed)

    def test_a_frame(self):
        source = "fakesrc num-buffers=1 ! video/x-raw,format=RGB,width=30000,height=30000"
        self.assert_refused("can't handle caps", *pipeline(source, "tpuinfer", "model=m.onnx"))

    def test_regions(self):
        zones = ";".join(f"z{i}:0,0,9,9" for i in range(2000))
        for cause, *element in (
            ("255 tiles", "tpuconvert", "regions=tiles", "tiles=9999x9999"),
            ("the most is 64", "tpuconvert", "regions=zones", f"zones={zones}"),
            ("the most is 64", "tputrack", f"zones={zones}"),
        ):
            with self.subTest(element[0], cause=cause):
                self.assert_refused(cause, *pipeline("videotestsrc num-buffers=1", *element))


if __name__ == "__main__":
    main()

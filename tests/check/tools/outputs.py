# SPDX-License-Identifier: LGPL-2.1-or-later
"""No output replaces a file that the run reads, or one that is not the command's own."""

import os
import shutil
from pathlib import Path

from scratch import Scratch, ball, contents, launch, tool
from tpu_test import DETECTOR, SOURCE, main


class Outputs(Scratch):
    def setUp(self):
        super().setUp()
        shutil.copy(DETECTOR, "m.onnx")
        launch(f"{ball(1)} ! videoconvert ! pngenc ! filesink location=p.png")

    def assert_spared(self, cause, *words):
        before = contents(".")
        self.assertIn(cause, tool(*words, status=1).stderr)
        self.assertEqual(contents("."), before)

    def test_results_spare_all_that_is_read_by_any_name(self):
        Path("names.jsonl").write_text("ball\n")
        Path("m.description").write_text("[description]\nversion=1\n[output]\nlabels=names.jsonl\n")
        tool("keygen", "--no-password")
        tool("keygen", "--key-file=seal.key")
        tool("sign", "m.onnx", "m.description", "names.jsonl")
        os.link("names.jsonl", "hard")
        os.symlink("names.jsonl", "soft")
        words = ("run", "m.onnx", "p.png", "--trusted-key=gst-tpu.pub", "--key-file=seal.key")
        for name in sorted(set(contents(".")) - {"gst-tpu.key"}):
            self.assert_spared("this run reads it", *words, "-o", name)

    def test_results_replace_results_alone(self):
        shutil.copy("p.png", "q.png")
        Path("notes.txt").write_text("Buy milk.\n")
        for name in ("q.png", "notes.txt"):
            self.assert_spared("something other", "run", "m.onnx", "-o", name, "p.png")
        self.assert_spared("other", "run", "m.onnx", "-o", "q.png", "p.png", "--checkpoint=c")
        self.assert_spared("other", "run", "m.onnx", "-o", "q.png", "absent.png")

    def test_no_results_stay_from_an_earlier_run(self):
        tool("run", "m.onnx", "p.png", "-o", "found")
        tool("run", "m.onnx", "absent.png", "-o", "found", status=1)
        self.assertEqual(Path("found").read_text(), "")

    def test_a_copy_replaces_copies_alone(self):
        launch(f"{ball(1)} ! jpegenc ! filesink location=j.jpg")
        launch(f"{ball(3)} ! jpegenc ! avimux ! filesink location=v.avi")
        os.mkdir("album")
        theirs = {"p.png": b"a photo", "j.jpg": Path("j.jpg").read_bytes(), "v.mp4": b"a film"}
        for name, data in theirs.items():
            Path("album", name).write_bytes(data)
        for _ in range(2):
            tool("run", "m.onnx", "p.png", "j.jpg", "v.avi", "--annotate=album")
            self.assertLessEqual(theirs.items(), contents("album").items())
            self.assertEqual(set(contents("album")), {*theirs, "p-2.png", "j-2.jpg", "v-2.mp4"})
        done = tool("run", "m.onnx", "album/p-2.png", "album/j-2.jpg", "album/v-2.mp4")
        self.assertEqual(len(done.stdout.splitlines()), 5)

        done = tool("run", "m.onnx", "p.png", "--annotate=new", "-o", "new/p.png")
        self.assertTrue(Path("new/p.png").read_bytes().startswith(b"{"))

    def test_tensors_spare_keys_and_other_files(self):
        for name in ("recurrent.onnx", "steps.npy", "gain.npy"):
            shutil.copy(SOURCE / "tests/stored" / name, ".")
        words = ("run", "recurrent.onnx", "--state=h_next:h_0", "--output-dir=out")
        words += ("--input=x=steps.npy", "--input=gain=gain.npy")
        tool(*words)
        for kind in ("json", "npy"):
            tool(*words, f"--format={kind}")
            tool(*words, f"--format={kind}")
            Path(f"out/y.{kind}").write_text('{"mine": 1}')
            self.assert_spared("something other", *words, f"--format={kind}")
        Path("out/y.bin").write_bytes(os.urandom(32))
        self.assert_spared("this run reads it", *words, "--key-file=out/y.bin")

    def test_a_signature_replaces_signatures_alone(self):
        tool("keygen", "--no-password", "-s", "m.onnx.minisig", "-p", "public")
        self.assert_spared("only a signature", "sign", "-s", "m.onnx.minisig", "m.onnx")
        for _ in range(2):
            tool("sign", "-s", "m.onnx.minisig", "p.png")


if __name__ == "__main__":
    main()

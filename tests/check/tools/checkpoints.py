# SPDX-License-Identifier: LGPL-2.1-or-later
"""Kills gst-tpu run at many moments, and holds what it resumes to a run that was left alone."""

import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from scratch import Scratch, ball, contents, launch, results, tool
from tpu_test import DETECTOR, MODELS, TOOL, lines_of, main

# More of them make a soak test.
KILLS = int(os.environ.get("TEST_KILLS", "6"))
STEPS = 250 * KILLS
RECURRENT = ("run", MODELS / "recurrent.onnx", "--state=call:1:h:0", "--input=gain=gain.npy")
CHECKPOINT = "--checkpoint=checkpoint"


def size_of(path):
    return os.path.getsize(path) if os.path.exists(path) else 0


def position():
    text = Path("checkpoint").read_text() if os.path.exists("checkpoint") else "position=0"
    return int(re.search(r"position=(\d+)", text)[1])


def stop(words, is_time, how=signal.SIGKILL):
    """Returns whether the signal came before the end."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([TOOL, *words], stdout=quiet, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not is_time():
            time.sleep(0.0002)
        process.send_signal(how)
        said = process.stderr.read()
    assert b"Cannot resume" not in said, said
    return process.returncode == -how or b"Interrupted" in said


class Tensors(Scratch):
    def setUp(self):
        super().setUp()
        self.rng = random.Random(8)
        steps = np.random.default_rng(8).standard_normal((STEPS, 4)).astype(np.float32)
        os.mkdir("steps")
        np.save("steps/1.npy", steps[: STEPS // 3])
        steps[STEPS // 3 : STEPS // 2].tofile("steps/2.bin")
        np.save("steps/3.npy", np.asfortranarray(steps[STEPS // 2 :]))
        np.save("gain.npy", np.float32([3]))
        self.words = (*RECURRENT, "--input=x=steps")

    def test_a_killed_run_resumes_to_the_same_bytes_in_each_format(self):
        for form in ("bin", "npy", "json"):
            words = (*self.words, f"--format={form}", CHECKPOINT, f"--output-dir={form}")
            tool(*self.words, f"--format={form}", f"--output-dir=whole-{form}")
            total, seen = size_of(f"whole-{form}/y.{form}"), set()
            for n, size in enumerate(sorted(self.rng.sample(range(total * 4 // 5), KILLS))):
                # Saving all the time, it is killed within a save; else with much that is unsaved.
                start = position()
                if n % 2:
                    stop((*words, "--checkpoint-interval=0"), lambda s=start: position() > s + 1)
                else:
                    stop(
                        (*words, "--checkpoint-interval=0.001"),
                        lambda f=form, s=size: size_of(f"{f}/y.{f}") > s,
                    )
                seen.add(position())
            summary = json.loads(tool(*words, "--json").stdout)
            self.assertEqual((summary["resumed_at"], summary["steps"]), (max(seen), STEPS))
            self.assertTrue(any(0 < at < STEPS for at in seen), seen)
            self.assertTrue(contents(form) == contents(f"whole-{form}"), form)
            self.assertIn("Ran 0 steps", tool(*words).stdout)
            self.assertTrue(contents(form) == contents(f"whole-{form}"), form)
            os.remove("checkpoint")

    def test_an_interrupt_or_a_full_disk_loses_nothing(self):
        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (STEPS * 10 + 3, STEPS * 10 + 3))

        words = (*self.words, "--format=npy", CHECKPOINT, "--output-dir=out")
        tool(*self.words, "--format=npy", "--output-dir=whole")
        self.assertTrue(stop((*words, "--checkpoint-interval=0"), position, signal.SIGINT))
        done = subprocess.run(
            [TOOL, *words], preexec_fn=fill_disk, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"Make room", done.stderr)
        tool(*words)
        self.assertTrue(contents("out") == contents("whole"))

    def test_what_does_not_match_is_refused_and_left_alone(self):
        def flip(path, at=-1):
            data = bytearray(Path(path).read_bytes())
            data[at] ^= 1
            Path(path).write_bytes(data)

        def replace(old, new):
            Path("checkpoint").write_text(Path("checkpoint").read_text().replace(old, new))

        shutil.copy(self.words[1], "model.onnx")
        words = ("run", "model.onnx", *self.words[2:], CHECKPOINT, "--output-dir=out")
        self.assertTrue(stop((*words, "--checkpoint-interval=0"), lambda: position() > 2))
        tool("keygen", "--key-file=key")
        start = contents(".")
        other = start["model.onnx"].replace(np.float32(0.5).tobytes(), np.float32(0.25).tobytes())
        for change, more, cause in [
            (lambda: Path("model.onnx").write_bytes(other), [], "another model"),
            (lambda: flip("steps/3.npy"), [], "other inputs"),
            (lambda: None, ["--format=npy"], "other options"),
            (lambda: flip("out/y.bin", 5), [], "y.bin' has changed"),
            (lambda: os.truncate("out/y.bin", 16), [], "shorter"),
            (lambda: os.remove("out/y.bin"), [], "missing"),
            (lambda: replace("position=", "position=1"), [], "damaged"),
            (lambda: replace("version=1", "version=2"), [], "version"),
            (lambda: Path("checkpoint").write_text("my notes"), [], "other kind"),
            (lambda: Path("checkpoint").write_text(""), [], "remove it"),
            (lambda: None, ["--key-file=key"], "without a key"),
        ]:
            change()
            before = contents(".")
            self.assertIn(cause, tool(*words, *more, status=1).stderr)
            self.assertTrue(contents(".") == before, cause)
            for name, data in start.items():
                Path(name).write_bytes(data)
        tool(*words)

    def test_a_key_authenticates_it(self):
        words = (*self.words, CHECKPOINT, "--output-dir=out")
        for key in ("ours", "theirs"):
            tool("keygen", "--key-file", key)
        tool("seal", "--key-file=ours", "--output=model.sealed", words[1])
        tool("run", "model.sealed", *words[2:-2], "--ignore-outputs", "--key-file=ours")
        tool(*words, "--key-file=ours")
        self.assertIn("another key", tool(*words, "--key-file=theirs", status=1).stderr)
        self.assertIn("--key-file", tool(*words, status=1).stderr)
        tool(*words, "--key-file=ours")


class Media(Scratch):
    def test_a_killed_run_resumes_to_the_same_lines_and_copies(self):
        os.mkdir("in")
        launch(f"{ball(2 * KILLS)} ! jpegenc ! multifilesink location=in/%d.jpg")
        launch(f"{ball(15)} ! jpegenc ! avimux ! filesink location=in/3.avi")
        shutil.copy("in/3.avi", "in/7.avi")
        Path("in/1.png").write_text("This is no picture, and never was one.")
        words = ("run", DETECTOR, "in", "--interval=2")
        tool(*words, "--annotate=whole", "--output=whole.jsonl", status=1)

        words += ("--annotate=in/drawn", "--output=out.jsonl", CHECKPOINT)
        seen = set()
        for size in sorted(random.Random(8).sample(range(size_of("whole.jsonl") * 4 // 5), KILLS)):
            stop((*words, "--checkpoint-interval=0"), lambda s=size: size_of("out.jsonl") > s)
            seen.add(position())
        summary = json.loads(tool(*words, "--json", status=1).stdout)
        self.assertEqual((summary["resumed_at"], summary["failed"]), (max(seen), 1))
        self.assertTrue(any(0 < at < summary["files"] for at in seen), seen)

        got, wanted = (lines_of(Path(name).read_text()) for name in ("out.jsonl", "whole.jsonl"))
        self.assertEqual(len(wanted), 2 * KILLS + 30)
        self.assertEqual([results(line) for line in got], [results(line) for line in wanted])
        # An MP4 file has the time at which it was made.
        got, wanted = (
            {
                name: len(data) if name.endswith("mp4") else data
                for name, data in contents(folder).items()
            }
            for folder in ("in/drawn", "whole")
        )
        self.assertTrue(got == wanted)

        self.assertIn("other options", tool(*words, "--threshold=0.1", status=1).stderr)
        self.assertIn("other options", tool(*words, "--options=precision=auto", status=1).stderr)
        for option in ("--classes=0", "--min-size=5%", "--hide-areas=0,0,9,9"):
            self.assertIn("other options", tool(*words, option, status=1).stderr)
        self.assertIn("WIDTHxHEIGHT", tool(*words, "--max-size=big", status=2).stderr)
        self.assertIn("WIDTH,HEIGHT", tool(*words, "--hide-areas=door", status=2).stderr)
        os.remove("in/drawn/0.jpg")
        self.assertIn("copies have changed", tool(*words, status=1).stderr)
        shutil.copy("in/1.jpg", "in/0.jpg")
        self.assertIn("other inputs", tool(*words, status=1).stderr)


if __name__ == "__main__":
    main()

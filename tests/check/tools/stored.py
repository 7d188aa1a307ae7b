# SPDX-License-Identifier: LGPL-2.1-or-later
"""Opens the samples in tests/stored, which every release has to read as the first one did."""

import configparser
import hashlib
import json
import shutil
from pathlib import Path

import jsonschema
import numpy as np
from scratch import Scratch, contents, results, tool
from tpu_test import SOURCE, lines_of, main

STORED = SOURCE / "tests/stored"
KEY = "--key-file=seal.key"
SEALED = ("colour.onnx.sealed", KEY, "--trusted-key=signing.pub")


def without_clocks(text):
    return [results(line) for line in lines_of(text)]


def close(part):
    """Makes a schema refuse the fields that it does not list."""
    return {**part, "additionalProperties": False} if part.get("type") == "object" else part


class Stored(Scratch):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, ".", dirs_exist_ok=True)

    def test_no_sample_has_changed(self):
        listed = dict(line.split()[::-1] for line in Path("SHA256SUMS").read_text().splitlines())
        found = {
            name: hashlib.sha256(data).hexdigest()
            for name, data in contents(".").items()
            if name not in (".gitattributes", "README.md", "SHA256SUMS")
        }
        self.assertEqual(found, listed)

    def described(self, name, *model):
        """Checks that each key is taken, and returns what the model then finds."""
        description = configparser.ConfigParser()
        description.read(f"{name}.description")
        settings = json.loads(tool("inspect", "--json", *model).stdout)["settings"]
        for group in description.sections()[1:]:
            for key, value in description[group].items():
                whole = str(Path(value).absolute()) if key == "labels" else value
                self.assertEqual(settings[key], {"value": whole, "origin": "description"})
        return json.loads(tool("run", *model, "pictures/1.png").stdout)

    def test_the_description_of_a_detector(self):
        (found,) = self.described("bright-box", "bright-box.onnx")["objects"]
        self.assertEqual((found["class"], found["label"], found["score"]), (0, "lamp", 0.9))
        self.assertEqual(found["box"], {"x": 16, "y": 8, "width": 32, "height": 16})

    def test_the_description_of_a_pose_model(self):
        (found,) = self.described("pose", "pose.onnx")["objects"]
        points = [(point["name"], point["x"], point["y"]) for point in found["keypoints"]]
        self.assertEqual(points, [("head", 20, 12), ("tail", 40, 20)])

    def test_a_sealed_model_that_was_signed_together_with_its_description(self):
        # The crop is all of the colour (100, 25, 225).
        blue, red = self.described("colour", *SEALED)["classes"]
        self.assertEqual((blue["label"], red["label"]), ("blue", "red"))
        self.assertAlmostEqual(blue["score"], 1 / (1 + np.exp(-5)), 3)
        self.assertAlmostEqual(red["score"], 1 / (1 + np.exp(-1)), 3)
        Path("colour.description").unlink()
        self.assertIn("lacks", tool("inspect", *SEALED, status=1).stderr)

    def test_signatures_verify_and_the_secret_key_signs_as_it_did(self):
        def comment(key):
            report = json.loads(tool("verify", "--json", "--trusted-key", key, "text").stdout)
            return report["files"][0]["trusted_comment"]

        self.assertEqual(comment("minisign.pub"), "release 1 ")
        shutil.copy("text.legacy.minisig", "text.minisig")
        self.assertEqual(comment("signing.pub"), "release 1 ")

        files = ("colour.onnx.sealed", "colour.description", "colours.txt")
        tool("verify", "--trusted-key=signing.pub", KEY, *files)
        tool("sign", "--secret-key=signing.key", "--together", "-t", "release 1", *files)
        for name in files:
            now, then = (Path(at, f"{name}.minisig").read_text() for at in (".", STORED))
            self.assertEqual(now.splitlines()[1:], then.splitlines()[1:])

    def test_checkpoints_of_tensors_resume(self):
        state, wanted = np.zeros(4, np.float32), []
        for step in np.load("steps.npy"):
            state = state / 2 + step
            wanted.append((state * 3).tolist())
        words = ("run", "recurrent.onnx", "--json", "--state=h_next:h_0")
        words += ("--input=x=steps.npy", "--input=gain=gain.npy")
        for folder, position, more in [
            ("runs/tensors", 48, ["--format=npy"]),
            ("runs/tensors-keyed", 11, ["--format=json", KEY]),
        ]:
            done = tool(*words, f"--checkpoint={folder}/checkpoint", "--output-dir", folder, *more)
            self.assertEqual(json.loads(done.stdout)["resumed_at"], position)
        self.assertEqual(np.load("runs/tensors/y.npy").tolist(), wanted)
        tensors = json.loads(Path("runs/tensors-keyed/y.json").read_text())["tensors"]
        self.assertEqual(np.float32([tensor["data"] for tensor in tensors]).tolist(), wanted)

    def test_checkpoints_of_media_resume(self):
        words = ("run", "bright-box.onnx", "pictures", "--threshold=0.8")
        wanted = without_clocks(tool(*words).stdout)
        for folder, more in [
            ("runs/media", ["--annotate=runs/media/drawn"]),
            ("runs/media-keyed", [KEY]),
        ]:
            lines = Path(folder, "found.jsonl")
            done = tool(*words, f"--checkpoint={folder}/checkpoint", "-o", lines, "--json", *more)
            summary = json.loads(done.stdout)
            self.assertEqual((summary["resumed_at"], summary["frames"]), (2, 3))
            self.assertEqual(without_clocks(lines.read_text()), wanted)
        self.assertEqual(set(contents("runs/media/drawn")), {"1.png", "2.png", "3.png"})

    def test_results_keep_their_fields_and_their_meaning(self):
        schema = json.loads((SOURCE / "lib/result/results-1.schema.json").read_text())
        parts = {name: close(part) for name, part in schema["$defs"].items()}
        validator = jsonschema.Draft202012Validator({**close(schema), "$defs": parts})
        stored = lines_of(Path("results.jsonl").read_text())
        for line in stored:
            validator.validate(line)

        now = json.loads(tool("run", "pose.onnx", "pictures/1.png").stdout)
        self.assertEqual(results(now), results(stored[0]))
        self.assertLessEqual(set(stored[0]["inferences"][0]), set(now["inferences"][0]))


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the gst-tpu command and the example pipelines."""

import json
import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from tpu_test import DETECTOR, LITERT_GREETING, MODELS, SHARED, SOURCE, TOOL, lines_of, main, run

FRAMES = 10


class Tool(unittest.TestCase):
    def test_inspect_prints_the_layers_and_nothing_else(self):
        done = run(TOOL, "inspect", MODELS / "colour.tflite")
        self.assertIn("float32 [1,32,32,3]", done.stdout)
        self.assertIn("Family: classification", done.stdout)
        self.assertEqual(done.stderr.removeprefix(LITERT_GREETING), "")

    def test_inspect_gives_json_with_free_dimensions_as_null(self):
        model = json.loads(run(TOOL, "inspect", "--json", MODELS / "colour-batch.onnx").stdout)
        layer = model["inputs"][0]
        self.assertEqual([layer[key] for key in ("batch", "y", "x", "z")], [None, 32, 32, 3])
        self.assertEqual((layer["shape"], layer["data_type"]), ([-1, 3, 32, 32], "SINGLE"))

    def test_inspect_shows_a_model_that_is_not_for_vision(self):
        model = json.loads(run(TOOL, "inspect", "--json", MODELS / "not-vision.onnx").stdout)
        self.assertEqual(model["inputs"][0]["actual_size"], 128)
        self.assertIn("not a vision model", model["problem"])

    def test_devices_names_a_missing_runtime(self):
        env = {**os.environ, "GST_TPU_LITERT_LIBRARY": "/absent.so"}
        found = json.loads(run(TOOL, "devices", "--json", env=env).stdout)
        self.assertIn("ONNX Runtime", found["devices"][0]["version"])
        self.assertTrue(any("/absent.so" in problem for problem in found["problems"]))

    def test_failure_and_misuse_have_their_own_status(self):
        self.assertIn("/absent.onnx", run(TOOL, "inspect", "/absent.onnx", status=1).stderr)
        for words in ([], ["inspect"], ["inspect", "--jsn", "m"], ["expect"]):
            self.assertIn("help", run(TOOL, *words, status=2).stderr)


class Pipelines(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        source = (
            f"videotestsrc num-buffers={FRAMES} pattern=ball ! video/x-raw,width=161,height=121"
        )
        plain = cls.folder / "clip.avi"
        run("gst-launch-1.0", *f"{source} ! jpegenc ! avimux ! filesink location={plain}".split())
        cls.clip = plain.rename(cls.folder / 'my "clip" ! 100%\\.avi')

    def example(self, name, *words, **env):
        path = SOURCE / "examples/pipelines" / name
        return run(path, DETECTOR, *words, env={**os.environ, "SINK": "fakesink", **env}).stdout

    def test_every_example_has_a_test(self):
        for path in (SOURCE / "examples/pipelines").iterdir():
            # apps.py runs those that need an RTSP server.
            if os.access(path, os.X_OK) and not path.name.startswith("rtsp-"):
                self.assertTrue(hasattr(self, "test_" + path.name.replace("-", "_")), path)

    def test_annotate_file(self):
        video, results = self.folder / "out 1.mp4", self.folder / "out.jsonl"
        self.example("annotate-file", self.clip, video, results)
        self.assertEqual(len(lines_of(results.read_text())), FRAMES)
        again = lines_of(self.example("play-file", video))
        self.assertEqual([frame["width"] % 2 for frame in again], [0] * FRAMES)
        summary = run(sys.executable, SOURCE / "scripts/lib/summary.py", results).stdout
        self.assertIn(f"class 0 {FRAMES}", summary)

    def test_play_file(self):
        frames = lines_of(self.example("play-file", self.clip, SOURCE / "examples/labels/face.txt"))
        self.assertEqual([frame["objects"][0]["label"] for frame in frames], ["face"] * FRAMES)

    def test_an_example_shows_its_warnings_and_prints_only_json(self):
        labels = self.folder / "person.txt"
        labels.write_text("person\n")
        example = SOURCE / "examples/pipelines/count-people"
        env = {**os.environ, "SINK": "fakesink"}
        result = run(example, DETECTOR, self.clip, "far: 9000,0 9000,90", labels, env=env)
        self.assertRegex(result.stderr, r"(?m)^WARNING: .*'far' lies outside")
        events = [event["kind"] for line in lines_of(result.stdout) for event in line["events"]]
        self.assertEqual(events, ["appear", "end"])

    def test_annotate_file_spares_its_video(self):
        example, before = SOURCE / "examples/pipelines/annotate-file", self.clip.read_bytes()
        run(example, DETECTOR, self.clip, self.clip, self.folder / "unused.jsonl", status=2)
        self.assertEqual(self.clip.read_bytes(), before)

    def test_camera(self):
        camera = "videotestsrc is-live=true num-buffers=5"
        self.assertEqual(self.example("camera", CAMERA=camera), "")

    def test_hide_faces(self):
        self.assertEqual(self.example("hide-faces", self.clip), "")

    def test_detect_then_classify(self):
        frames = lines_of(self.example("detect-then-classify", MODELS / "colour.onnx", self.clip))
        (found,) = frames[-1]["objects"]
        self.assertEqual([one["model"] for one in found["classes"]], ["colour"])
        runs = [frame["inferences"][1]["status"] for frame in frames]
        self.assertLess(runs.count("done"), FRAMES / 2)

    def test_read_plates(self):
        zoo = SHARED / "zoo"
        if not zoo.exists():
            self.skipTest("../shared/zoo is absent")
        models = zoo / "more/y5fu_320x_sim.onnx", zoo / "more/ch_PP-OCRv4_rec_infer.onnx"
        example, env = SOURCE / "examples/pipelines/read-plates", {**os.environ, "SINK": "fakesink"}
        frame, *_ = lines_of(run(example, *models, zoo / "images/car.png", env=env).stdout)
        (plate,) = frame["objects"]
        self.assertRegex(plate["texts"][0]["text"], "^WA.7K294$")
        self.assertEqual(frame["events"][0]["texts"], plate["texts"])

    def test_count_people(self):
        labels = self.folder / "person.txt"
        labels.write_text("person\n")
        frames = lines_of(self.example("count-people", self.clip, "0,50% 100%,50%", labels))
        self.assertEqual(frames[0]["events"][0]["kind"], "appear")

    def test_urgent_camera(self):
        trace = self.folder / "trace.json"
        frames = lines_of(self.example("urgent-camera", *[self.clip.as_uri()] * 3, TRACE=trace))
        seen = {(frame["stream"], frame["inferences"][0]["priority"]) for frame in frames}
        self.assertEqual(seen, {("urgent", 0), ("background1", 1), ("background2", 1)})
        self.assertEqual(len(frames), 3 * FRAMES)
        self.assertIn(
            "urgent: inference", {event["name"] for event in json.loads(trace.read_text())}
        )


if __name__ == "__main__":
    main()

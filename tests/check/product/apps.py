# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the example applications, and the example pipelines that take a camera, over real RTSP."""

import json
import os
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from tpu_programs import Program, Server, limit_time
from tpu_test import BUILD, DETECTOR, MODELS, SHARED, SOURCE, main, run

CAMERAS = BUILD / "examples/apps/cameras"
OBJECTS = [sys.executable, "-B", SOURCE / "examples/apps/objects.py"]
PIPELINES = SOURCE / "examples/pipelines"
BOX = "at 32,16, 64x32"
os.environ["GI_TYPELIB_PATH"] = os.environ["LD_LIBRARY_PATH"] = str(BUILD / "lib")


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.clip = Path(folder.name) / "clip.avi"
        line = (
            "videotestsrc num-buffers=3 pattern=white ! video/x-raw,width=64,height=32 ! videobox "
            f"left=-32 right=-32 top=-16 bottom=-16 ! jpegenc ! avimux ! filesink location={cls.clip}"
        )
        run("gst-launch-1.0", *line.split())

    def setUp(self):
        limit_time(self, 40)


class Cameras(Case):
    def test_a_camera_comes_back_and_the_other_never_notices(self):
        door, yard = Server(self), Server(self)
        app = Program(self, CAMERAS, "--retry=0.2", DETECTOR, door.uri, f"5:{yard.uri}")
        from_door = f"camera 0, priority 0: object (class 0, 90%) {BOX}"
        from_yard = f"camera 1, priority 5: object (class 0, 90%) {BOX}"
        app.wait_for(from_door)
        app.wait_for(from_yard)

        door.stop(signal.SIGKILL)
        app.wait_for(f"camera 0: The camera 127.0.0.1:{door.port} is offline")
        app.wait_for(from_yard)
        Server(self, door.port)
        app.wait_for(from_door)
        self.assertEqual(app.stop(signal.SIGTERM), 0)
        self.assertNotIn("camera 1: ", "".join(app.lines))

    def test_a_camera_that_falls_silent_is_tried_again(self):
        server = Server(self)
        app = Program(self, CAMERAS, "--retry=0.2", "--silence=4", DETECTOR, server.uri)
        app.wait_for(BOX)
        server.process.send_signal(signal.SIGSTOP)
        app.wait_for("It has fallen silent.")
        server.process.send_signal(signal.SIGCONT)
        app.wait_for(BOX)

    def test_files_end_it(self):
        labels = f"--labels={SOURCE / 'examples/labels/face.txt'}"
        done = run(CAMERAS, labels, DETECTOR, self.clip.as_uri(), self.clip.as_uri())
        # A file is played as a camera, so a busy model may skip some of its frames.
        want = {f"camera {n}, priority {n}: face (class 0, 90%) {BOX}" for n in (0, 1)}
        self.assertEqual(set(done.stdout.splitlines()), want)

    def test_what_cannot_work_ends_it_with_the_cause(self):
        uri = self.clip.as_uri()
        self.assertIn("/absent.onnx", run(CAMERAS, "/absent.onnx", uri, status=1).stderr)
        self.assertIn("not found", run(CAMERAS, DETECTOR, "file:///absent", status=1).stderr)
        self.assertIn("Give a URI", run(CAMERAS, DETECTOR, uri, "rtsp:/door", status=1).stderr)
        self.assertIn("--help", run(CAMERAS, DETECTOR, status=2).stderr)


class Objects(Case):
    def setUp(self):
        super().setUp()
        if not (BUILD / "lib/GstTpu-1.0.typelib").exists():
            self.skipTest("introspection was not built")

    def test_a_file_gives_objects_and_arrays(self):
        done = run(*OBJECTS, DETECTOR, self.clip)
        for number in range(3):
            self.assertIn(f"frame {number}: class 0 (90%) {BOX}\n", done.stdout)
            self.assertIn(f"{number}: detection_boxes (1, 1, 4) from 0.25 to 0.75\n", done.stdout)
        self.assertEqual(done.stderr, "")

    def test_any_model_gives_its_tensors(self):
        done = run(*OBJECTS, "--decoder=none", MODELS / "identity.onnx", self.clip)
        self.assertIn("frame 2: copy (1, 3, 24, 32) from 0 to ", done.stdout)

    def test_a_camera(self):
        app = Program(self, *OBJECTS, DETECTOR, Server(self).uri)
        app.wait_for(BOX)
        self.assertEqual(app.stop(signal.SIGINT), 130)

    def test_errors_are_told(self):
        self.assertIn("/absent.onnx", run(*OBJECTS, "/absent.onnx", self.clip, status=1).stderr)
        self.assertIn("not found", run(*OBJECTS, DETECTOR, "/absent.avi", status=1).stderr)


class Faces(Case):
    def setUp(self):
        super().setUp()
        if not (BUILD / "lib/GstTpu-1.0.typelib").exists():
            self.skipTest("introspection was not built")

    def compare(self, *words, status=0):
        example = SOURCE / "examples/apps/compare-faces.py"
        return run(sys.executable, "-B", example, *words, status=status)

    def test_one_person_is_told_from_another(self):
        zoo = SHARED / "zoo"
        if not zoo.exists():
            self.skipTest("../shared/zoo is absent")
        models = zoo / "models/yunet_s_640_640.onnx", zoo / "more/MobileFaceNet.onnx"
        first = "--preprocess=imagenet", *models, zoo / "images/grace_hopper.png"
        same = self.compare(*first, zoo / "images/grace_hopper_turned.png")
        other = self.compare(*first, zoo / "images/zidane.png")
        self.assertGreater(float(same.stdout), 0.7)
        self.assertLess(float(other.stdout), 0.3)

    def test_objects_without_keypoints_get_no_embedding_and_a_warning(self):
        done = self.compare(DETECTOR, MODELS / "colour.onnx", self.clip, self.clip, status=1)
        self.assertRegex(done.stderr, r"(?s)warp=face needs the keypoints.*No face was found")


class Pipelines(Case):
    def assert_box(self, line):
        box = json.loads(line)["objects"][0]["box"]
        self.assertEqual(box, {"x": 32, "y": 16, "width": 64, "height": 32})

    def test_rtsp_camera(self):
        server = Server(self)
        example = Program(self, PIPELINES / "rtsp-camera", DETECTOR, server.uri)
        self.assert_box(example.wait_for('"objects":[{'))
        server.stop(signal.SIGKILL)
        example.wait_for("is offline")
        Server(self, server.port)
        self.assert_box(example.wait_for('"objects":[{'))
        example.stop(signal.SIGINT)
        run(PIPELINES / "rtsp-camera", "/absent.onnx", server.uri, status=255)

    def test_urgent_camera(self):
        uri = Server(self).uri
        example = Program(self, PIPELINES / "urgent-camera", DETECTOR, uri, uri)
        for stream in ("urgent", "background1"):
            while '"objects":[{' not in (line := example.wait_for(f'"stream":"{stream}"')):
                pass
            self.assert_box(line)


if __name__ == "__main__":
    main()

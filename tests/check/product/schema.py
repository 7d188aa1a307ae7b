# SPDX-License-Identifier: LGPL-2.1-or-later
"""Holds real output of every kind to the JSON Schema, and the schema to the output."""

import json
import shlex
import sys
import tempfile
import unittest

import jsonschema
from tpu_test import DETECTOR, MODELS, SHARED, SOURCE, lines_of, main, run

sys.path.append(str(SOURCE / "scripts/lib"))
import surface

PUBLISHED = json.loads((SOURCE / "lib/result/results-1.schema.json").read_text())
BALL = "videotestsrc pattern=ball ! video/x-raw,width=160,height=120,framerate=10/1"
DETECT = f"tpuinfer model={shlex.quote(str(DETECTOR))}"
WAITING = f"{DETECT} when-busy=wait"
COLOUR = f"tpuinfer model={shlex.quote(str(MODELS / 'colour.onnx'))}"
ZOO = SHARED / "zoo"


def closed(part):
    """The schema with no field allowed that it does not list."""
    return {**part, "additionalProperties": False} if part.get("type") == "object" else part


STRICT = {**closed(PUBLISHED), "$defs": {k: closed(v) for k, v in PUBLISHED["$defs"].items()}}
VALIDATOR = jsonschema.Draft202012Validator(STRICT)
LISTED = {path for path, _, _ in surface.walk_schema(PUBLISHED, PUBLISHED)}


def given_fields(value, path=""):
    if isinstance(value, list):
        return {path}.union(*(given_fields(item, f"{path}[]") for item in value))
    fields = value.items() if isinstance(value, dict) else ()
    return {path}.union(*(given_fields(item, f"{path}/{key}") for key, item in fields))


def frames_of(line, count, status=0):
    source, rest = line.split(" ", 1)
    whole = f"{source} num-buffers={count} {rest}" if count else line
    words = shlex.split(f"{whole} ! tpumeta location=- ! fakesink")
    return lines_of(run("gst-launch-1.0", "-q", *words, status=status).stdout)


def picture_frames(picture, rest):
    source = shlex.quote(str(ZOO / "images" / picture))
    return frames_of(f"filesrc location={source} ! pngdec ! {rest}", 0)


def zoo_frames(model, picture):
    return picture_frames(picture, f"tpuinfer model={shlex.quote(str(ZOO / 'models' / model))}")


class Schema(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        labelled = f"{DETECT} labels={shlex.quote(str(SOURCE / 'examples/labels/face.txt'))}"
        crops = "tpuconvert regions=objects"
        tracker = "tputrack zones=left:0,0,65%,100% 'lines=gate: 65%,0 65%,100%'"
        tracker += " 'ground=0,0 1,0 1,1 0,1 = 8x6' loiter-time=500000000"
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        recorder = f"tpurecord location={shlex.quote(folder)} encoder=jpegenc"
        still = BALL.replace("ball", "white")
        short = "fakesrc sizetype=fixed sizemax=8 ! video/x-raw,format=RGB,width=64,height=64"
        cls.frames = [
            *frames_of(f"{BALL} ! {labelled} interval=2 ! {tracker} ! {recorder}", 50),
            *frames_of(f"{BALL} ! {DETECT} ! {crops} ! {COLOUR} ! {crops} ! {DETECT}", 2),
            *frames_of(f"{BALL} ! {DETECT} ! {crops} ! {COLOUR} decoder=embedding", 1),
            *frames_of(f"{BALL} ! {COLOUR} decoder=embedding ! {COLOUR}", 1),
            *frames_of(f"{BALL.replace('ball', 'ball is-live=true')} ! {DETECT} max-latency=0", 15),
            *frames_of(f"{BALL.replace('ball', 'ball is-live=true')} ! {WAITING} ! {tracker}", 2),
            *frames_of(f"{short},framerate=1/1 ! {DETECT}", 1, status=1),
            *frames_of(f"{still} ! {DETECT} ! {tracker} stationary-time=200000000", 7),
            *frames_of(BALL, 1),
        ]
        if ZOO.exists():
            classifier = shlex.quote(str(ZOO / "models/mobilenet_v1_0.25_224_1_metadata_1.tflite"))
            classify = f"tpuinfer model={classifier} threshold=0"
            cls.frames += frames_of(
                f"{BALL} ! {DETECT} ! {crops} ! {classify} ! {classify} ! tputrack", 1
            )
            cls.frames += zoo_frames("movenet_single_pose_lightning_ptq.tflite", "squat.png")
            cls.frames += zoo_frames("yolov8n_320_quant_pc_ii_seg_coco-st.tflite", "bus.png")
            cls.frames += zoo_frames("deeplabv3.tflite", "bird.png")
            turned, read, depth = (
                f"tpuinfer model={shlex.quote(str(ZOO / 'more' / name))}.onnx"
                for name in ("yolov8_obb_narrow", "ch_PP-OCRv4_rec_infer", "yolo26_depth_narrow")
            )
            read, numbers = f"{read} input-size=320x48", f"{COLOUR} decoder=values"
            each = f"{crops} ! {numbers} ! {crops} ! {depth}"
            cls.frames += picture_frames("shapes.png", f"{turned} top-k=1 ! {each} ! tputrack")
            cls.frames += picture_frames("text_plate.png", f"{read} ! {numbers} ! {depth}")
            plates = f"tpuinfer model={shlex.quote(str(ZOO / 'more/y5fu_320x_sim.onnx'))}"
            cls.frames += picture_frames("car.png", f"{plates} ! {crops} ! {read} ! tputrack")

    def values(self, name, key):
        return {item[key] for frame in self.frames for item in frame.get(name, [])}

    def test_the_schema_is_one(self):
        jsonschema.Draft202012Validator.check_schema(PUBLISHED)

    def test_every_line_is_valid(self):
        self.assertEqual(self.values("inferences", "status"), {"done", "skipped", "late", "failed"})
        self.assertLessEqual(
            {"appear", "enter", "leave", "cross", "stop", "loiter"}, self.values("events", "kind")
        )
        for frame in self.frames:
            VALIDATOR.validate(frame)
            self.assertLessEqual(given_fields(frame), LISTED)

    def test_every_field_of_the_schema_was_seen(self):
        if not ZOO.exists():
            self.skipTest("../shared/zoo is absent")
        self.assertEqual(set().union(*map(given_fields, self.frames)), LISTED)

    def test_a_wrong_line_is_not_valid(self):
        frame = next(frame for frame in self.frames if "objects" in frame)
        for change in ({"colour": "red"}, {"score": 1.5}, {"box": {"x": 0}}):
            wrong = {**frame, "objects": [{**frame["objects"][0], **change}]}
            self.assertFalse(VALIDATOR.is_valid(wrong), change)


if __name__ == "__main__":
    main()

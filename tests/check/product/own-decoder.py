# SPDX-License-Identifier: LGPL-2.1-or-later
"""A user's own decoder, as a handler of the signal and as a module, and the examples of both."""

import json
import math
import os
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import gi
import numpy as np
from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, TOOL, lines_of, main, run

sys.path.append(str(SOURCE / "tests/models"))
os.environ["GI_TYPELIB_PATH"] = os.environ["LD_LIBRARY_PATH"] = str(BUILD / "lib")
gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import GLib, Gst, GstTpu
from onnx_graph import OnnxGraph

Gst.init(None)
# A white rectangle at 32,16, 64x32, in a frame of 128x64. The detector's input is 64x64.
SCENE = (
    "videotestsrc num-buffers={} pattern=white ! video/x-raw,format=RGB,width=64,height=32 ! "
    "videobox left=-32 right=-32 top=-16 bottom=-16"
)
OWN = f'tpuinfer name=own model="{DETECTOR}" decoder=signal'
BOX = {"x": 32, "y": 16, "width": 64, "height": 32}
MODULE = """
#include <gst/tpu/module/decoder.h>
static void decode (GstTpuDecoderRun *run) { %s; }
const GstTpuDecoderModule gst_tpu_decoder_module = { %s, GST_TPU_DECODER_%s, 0, decode };
"""


def propose_bright_box(decoding):
    data, shape = decoding.get_output("detection_boxes")
    top, left, bottom, right = np.frombuffer(data.get_data(), np.float32).reshape(shape)[0, 0]
    width, height = decoding.get_input_size()
    size = (right - left) * width, (bottom - top) * height
    return decoding.add_box(0, 0.9, left * width, top * height, *size)


def rows_model():
    """Four boxes of two classes, as YOLOv8 has them: one repeats the first, and one is weak."""
    rows = np.zeros((1, 6, 84))
    rows[0, :, :4] = np.transpose(
        [
            (20, 20, 16, 8, 0.9, 0.1),
            (21, 20, 16, 8, 0.8, 0.1),
            (40, 30, 10, 12, 0.2, 0.7),
            (50, 40, 8, 8, 0.1, 0.1),
        ]
    )
    g = OnnxGraph()
    g.state_unit_range()
    mean = g.op("ReduceMean", g.input("images", np.float32, [1, 3, 64, 64]), keepdims=0)
    nothing = g.op("Mul", mean, g.constant(0, np.float32))
    g.output("output0", g.op("Add", nothing, g.constant(rows, np.float32)), np.float32, rows.shape)
    return g.serialize()


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def play(self, line, handler=None, n_frames=1):
        """Returns the frames' results, and the text of every error and warning."""
        output, complaints = self.folder / "results.jsonl", ""
        output.unlink(missing_ok=True)
        pipeline = Gst.parse_launch(
            f'{SCENE.format(n_frames)} ! {line} ! tpumeta location="{output}" ! fakesink'
        )
        if handler:
            pipeline.get_by_name("own").connect("decode", lambda _, decoding: handler(decoding))
        pipeline.set_state(Gst.State.PLAYING)
        kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
        while message := pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, kinds):
            if message.type != Gst.MessageType.WARNING:
                break
            complaints += message.parse_warning()[0].message
        pipeline.set_state(Gst.State.NULL)
        if message.type == Gst.MessageType.ERROR:
            complaints += message.parse_error()[0].message
        return lines_of(output.read_text()) if output.exists() else [], complaints


class Signal(Case):
    def test_proposals_are_suppressed_and_go_back_to_the_frame(self):
        def handler(decoding):
            weaker = decoding.add_box(0, 0.8, 17, 24, 32, 16)
            decoding.add_text(weaker, "lost", 1)
            decoding.add_box(0, 0.1, 0, 20, 8, 8)
            found = propose_bright_box(decoding)
            decoding.add_keypoint(found, "middle", 32, 32, -1)
            decoding.add_text(found, 'a "β"', 0.5)
            decoding.add_values(found, "age", [1.5, 2])
            decoding.add_corners(1, 0.6, [8, 20, 4, 24, 8, 28, 12, 24])
            decoding.add_values(GstTpu.FRAME, "light", [7])
            return True

        (frame,), complaints = self.play(f"tpuconvert fit=letterbox ! {OWN}", handler)
        self.assertEqual(complaints, "")
        found, turned = frame["objects"]
        self.assertEqual(found["box"], BOX)
        self.assertEqual(found["keypoints"], [{"name": "middle", "x": 64, "y": 32}])
        self.assertEqual([text["text"] for text in found["texts"]], ['a "β"'])
        self.assertEqual(found["values"][0]["data"], [1.5, 2])
        corners = [(point["x"], point["y"]) for point in turned["corners"]]
        self.assertEqual(corners, [(16, 8), (24, 16), (16, 24), (8, 16)])
        self.assertEqual(frame["values"][0]["name"], "light")

    def test_tiles_and_tracks_come_free_and_no_worker_calls_the_handler(self):
        threads, kept = set(), []

        def handler(decoding):
            threads.add(Path(f"/proc/self/task/{threading.get_native_id()}/comm").read_text())
            kept.append(decoding)
            return propose_bright_box(decoding) >= 0

        line = f"tpuconvert regions=tiles tiles=2x1 ! {OWN} priority=1 ! tputrack"
        frames, _ = self.play(line, handler, 6)
        (found,) = frames[-1]["objects"]
        self.assertAlmostEqual(found["box"]["width"], 64, delta=3)
        self.assertEqual((found["track"], len(kept), threads), (1, 6 * 3, {"own:src\n"}))
        with self.assertRaisesRegex(GLib.Error, "only until"):
            kept[0].add_text(-1, "late", 1)

    def test_a_reader_of_whole_crops_runs_once_for_a_track(self):
        calls = []

        def handler(decoding):
            calls.append(decoding.add_text(GstTpu.FRAME, "AB12", 0.9))
            return True

        line = f'tpuinfer model="{DETECTOR}" ! tputrack ! tpuconvert regions=objects ! {OWN}-whole'
        frames, _ = self.play(line, handler, 12)
        self.assertEqual(frames[-1]["objects"][0]["texts"][0]["text"], "AB12")
        self.assertLess(len(calls), 6)

    def test_bad_proposals_fail_the_frame_even_if_they_are_caught(self):
        for call, complaint in (
            (lambda d: d.add_box(0, math.nan, 0, 0, 1, 1), "score of nan"),
            (lambda d: d.add_box(0, 3.5, 0, 0, 1, 1), "needs a sigmoid"),
            (lambda d: d.add_box(0, 1, math.inf, 0, 1, 1), "point at inf"),
            (lambda d: d.add_box(0, 1, 0, 0, -4, 1), "box of -4"),
            (lambda d: d.add_box(-1, 1, 0, 0, 1, 1), "class -1"),
            (lambda d: d.add_corners(0, 1, [0, 0, 9, 9, 9, 0, 0, 9]), "convex"),
            (lambda d: d.add_corners(0, 1, [0, 0]), "8 numbers"),
            (lambda d: d.add_keypoint(0, None, 1, 1, 1), "object 0"),
            (lambda d: d.add_values(-1, "v", [math.nan]), "nan in 'v'"),
            (lambda d: [d.add_text(-1, "t", 1) for _ in range(65)], "more than 64"),
            (lambda d: d.get_output("rows"), "one of 'detection_boxes'"),
        ):
            raised = []

            def handler(decoding, call=call, raised=raised):
                try:
                    call(decoding)
                except GLib.Error as error:
                    raised.append(error.message)
                return True

            with self.subTest(complaint):
                self.assertIn(complaint, self.play(OWN, handler)[1])
                self.assertIn(complaint, raised[0])

    def test_silence_is_not_taken_for_an_empty_frame(self):
        for handler in (None, lambda _: False):
            frames, complaints = self.play(OWN, handler)
            self.assertIn("returned true", complaints)
            self.assertNotIn('"done"', json.dumps(frames))


class Module(Case):
    def build(self, body, version=1, kind="FINDS_OBJECTS"):
        """Each has a folder of its own, since a module stays loaded."""
        source, module = self.folder / "mine.c", Path(tempfile.mkdtemp(dir=self.folder)) / "mine.so"
        source.write_text(MODULE % (body, version, kind))
        run("cc", "-std=c99", "-shared", "-fPIC", f"-I{SOURCE}/lib", source, "-o", module)
        return module

    def play_module(self, module, model=DETECTOR):
        return self.play(f'tpuinfer model="{model}" decoder-module="{module}"')

    def test_both_examples_agree_with_the_family(self):
        model, picture = self.folder / "rows.onnx", self.folder / "scene.png"
        model.write_bytes(rows_model())
        run("gst-launch-1.0", *f"{SCENE.format(1)} ! pngenc ! filesink location={picture}".split())
        example = BUILD / "examples/apps/own-decoder.so"
        want, *others = (
            lines_of(run(*words, model, picture).stdout)[0]["objects"]
            for words in (
                [TOOL, "run", "--decoder=yolov8"],
                [TOOL, "run", f"--decoder-module={example}"],
                [sys.executable, "-B", SOURCE / "examples/apps/own-decoder.py"],
            )
        )
        self.assertEqual([found["class"] for found in want], [0, 1])
        self.assertEqual(others, [want, want])
        self.assertIn("It needs one output", self.play_module(example)[1])

    def test_integer_outputs_come_as_real_numbers(self):
        g = OnnxGraph()
        image = g.input("image", np.uint8, [1, 8, 8, 3])
        g.output("copy", g.op("Identity", image), np.uint8, [1, 8, 8, 3])
        (self.folder / "copy.onnx").write_bytes(g.serialize())
        body = 'run->add_values (run, -1, "v", run->outputs->values + 3 * (8 * 4 + 4), 1)'
        frames, _ = self.play_module(
            self.build(body, kind="READS_PICTURE"), self.folder / "copy.onnx"
        )
        self.assertEqual(frames[0]["values"][0]["data"], [255])

    def test_what_cannot_work_is_told(self):
        box = "run->add_box (run, 0, 1, 0, 0, 9, 9)"
        for module, complaint in (
            (self.folder / "absent.so", "no such file"),
            (MODELS / "colour.onnx", "cannot be loaded"),
            (BUILD / "gst/tpu/libgsttpu.so", "does not define"),
            (self.build("", version=2), "of version 2"),
            (self.build(box, kind="READS_PICTURE"), "reads the whole picture"),
            (self.build(f"for (int i = 0; i < 70000; i++) {box}"), "more than 65536 objects"),
            (self.build('run->add_text (run, -1, "\\xff", 1)'), "not UTF-8"),
            (self.build('run->fail (run, "No luck.")'), "failed. No luck."),
        ):
            with self.subTest(complaint):
                self.assertIn(complaint, self.play_module(module)[1])
        self.assertIn("only one", self.play(f"{OWN} decoder-module=mine.so")[1])

    def test_a_description_runs_code_only_if_it_was_named_and_nothing_is_verified(self):
        module = self.build("run->add_box (run, 0, 1, 16, 16, 32, 32)")
        model, description = module.with_name("m.onnx"), module.with_name("m.description")
        model.write_bytes(DETECTOR.read_bytes())
        description.write_text("[description]\nversion=1\n[output]\ndecoder-module=mine.so\n")
        found, named = f'tpuinfer model="{model}"', f' description="{description}"'
        secret, public = self.folder / "key", self.folder / "key.pub"
        run(TOOL, "keygen", "-W", "-s", secret, "-p", public)
        run(TOOL, "sign", "-s", secret, model, description)
        trusted = f' trusted-key="{public}"'

        self.assertIn("only found beside the model", self.play(found)[1])
        self.assertIn("Under trusted-key", self.play(found + trusted)[1])
        self.assertIn("Under trusted-key", self.play(found + named + trusted)[1])
        self.assertNotIn(str(module), Path("/proc/self/maps").read_text())
        for line in (found + named, f'{found}{trusted} decoder-module="{module}"'):
            self.assertEqual(self.play(line)[0][0]["objects"][0]["box"], BOX)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Changes results from Python: in a probe, before appsrc, and in an element written in Python."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

import gi
import jsonschema
import numpy as np
from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, main, run

os.environ["GI_TYPELIB_PATH"] = os.environ["LD_LIBRARY_PATH"] = str(BUILD / "lib")
gi.require_versions({"Gst": "1.0", "GstBase": "1.0", "GstTpu": "1.0"})
from gi.repository import GLib, Gst, GstBase, GstTpu

Gst.init(None)
CAPS = "video/x-raw,format=RGB,width=96,height=96,framerate=10/1"
FIND = f'tpuinfer model="{DETECTOR}"'
TRACK = 'tputrack lines="gate: 48,0 48,96"'
CLASSIFY = f'tpuconvert regions=objects ! tpuinfer model="{MODELS}/colour.onnx"'
HIDE = "tpuoverlay show-boxes=false show-labels=false show-trails=false show-zones=false hide="

# A bright square for the detector, and a blue road. Every other row is darker, so a place that is
# hidden has lost its stripes.
PICTURE = np.full((96, 96, 3), 60, np.uint8)
PICTURE[12:36, 12:36] = PICTURE[60:84, :, 2] = 250
PICTURE[1::2] -= 40


def is_hidden(picture, x, y):
    return int(picture[y, x, 0]) - int(picture[y + 1, x, 0]) != 40


def add_car(editor, buffer):
    editor.add_object("car", -1, 0.9, 4 * buffer.pts // (100 * Gst.MSECOND), 60, 24, 24)


def remove_all(editor, _):
    for index in range(editor.get_meta().get_n_objects()):
        editor.remove_object(index)


class AddCar(GstBase.BaseTransform):
    __gstmetadata__ = ("Add car", "Filter/Video", "Adds a car", "gst-tpu")
    __gsttemplates__ = tuple(
        Gst.PadTemplate.new(name, way, Gst.PadPresence.ALWAYS, Gst.Caps("video/x-raw"))
        for name, way in (("src", Gst.PadDirection.SRC), ("sink", Gst.PadDirection.SINK))
    )

    def do_transform_ip(self, buffer):
        editor = GstTpu.Editor.new(buffer, self.sinkpad.get_current_caps(), "app")
        add_car(editor, buffer)
        editor.apply(buffer)
        return Gst.FlowReturn.OK


def play(line, probe=None, before_push=None, element=None, count=1):
    """Returns the last frame's JSON, picture and meta. `probe` edits what leaves the element app."""
    pipeline = Gst.parse_launch(
        f"appsrc name=source format=time caps={CAPS} ! {line} ! "
        "tpumeta name=meta ! appsink name=sink sync=false"
    )
    source, sink = pipeline.get_by_name("source"), pipeline.get_by_name("sink")
    lines = []
    pipeline.get_by_name("meta").connect("results", lambda _, text: lines.append(json.loads(text)))
    if element:
        pipeline.add(element)
        Gst.Element.link_many(
            pipeline.get_by_name("before"), element, pipeline.get_by_name("after")
        )
    if probe:
        GstTpu.pad_add_edit_probe(pipeline.get_by_name("app").get_static_pad("src"), "app", probe)
    pipeline.set_state(Gst.State.PLAYING)
    for number in range(count):
        buffer = Gst.Buffer.new_wrapped(PICTURE.tobytes())
        buffer.pts = number * 100 * Gst.MSECOND
        if before_push:
            editor = GstTpu.Editor.new(buffer, source.props.caps, "app")
            before_push(editor, buffer)
            editor.apply(buffer)
        source.emit("push-buffer", buffer)
    source.emit("end-of-stream")
    buffers = []
    while len(buffers) < count:
        if sample := sink.emit("try-pull-sample", 100 * Gst.MSECOND):
            buffers.append(sample.get_buffer())
        error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
        assert not error, error.parse_error()
    pipeline.set_state(Gst.State.NULL)
    picture = np.frombuffer(buffers[-1].extract_dup(0, PICTURE.size), np.uint8)
    return lines[count - 1], picture.reshape(PICTURE.shape), GstTpu.buffer_get_tpu_meta(buffers[-1])


class Editing(unittest.TestCase):
    def check_car(self, start, **how):
        line = f"{start} ! {TRACK} classes=car ! {CLASSIFY} ! {HIDE}car"
        frame, picture, _ = play(line, count=16, **how)
        (car,) = (one for one in frame["objects"] if one["model"] == "app")
        self.assertEqual((car["label"], car["track"]), ("car", 1))
        self.assertEqual((car["box"]["x"], car["classes"][0]["class"]), (60, 2))
        self.assertEqual(frame["counts"][0]["in"] + frame["counts"][0]["out"], 1)
        self.assertTrue(is_hidden(picture, 72, 72))
        self.assertFalse(is_hidden(picture, 12, 72))

    def test_in_a_probe(self):
        self.check_car("identity name=app", probe=add_car)
        self.check_car(f"{FIND} name=app", probe=add_car)

    def test_before_appsrc(self):
        self.check_car("identity", before_push=add_car)
        self.check_car(FIND, before_push=add_car)

    def test_in_an_element(self):
        self.check_car(f"{FIND} name=before identity name=after", element=AddCar())

    def test_a_removed_object_is_gone_but_stays_hidden(self):
        line = f"{FIND} name=app ! tputrack ! {CLASSIFY} ! tpuoverlay"
        frame, picture, _ = play(line, lambda *_: None)
        self.assertTrue(frame["objects"] and frame["events"] and (picture != PICTURE).any())
        frame, picture, _ = play(line, remove_all)
        self.assertFalse("objects" in frame or "events" in frame or (picture != PICTURE).any())
        self.assertTrue(is_hidden(play(f"{line} hide=all", remove_all)[1], 24, 24))

    def test_every_kind_of_attribute_is_exported_and_read_back(self):
        def describe(editor, _):
            editor.set_class(0, "van", 7, 0.5)
            editor.add_keypoint(0, "nose", 20, 21, 0.25)
            editor.add_keypoint(0, None, 22, 23, -1)
            editor.set_mask(0, np.eye(2, dtype=bool).tobytes(), 2, 16, 16, 10, 10)
            for owner in (0, GstTpu.FRAME):
                editor.add_class(owner, "grey", 1, 0.25)
                editor.add_class(owner, "white", 0, 0.75)
                editor.add_text(owner, 'Zoë "7"\n', 0.5)
                editor.set_values(owner, "speed", [1.5, owner])
                editor.set_embedding(owner, np.array([0.5, 0.25], np.float32))

        frame, _, meta = play(f"{FIND} name=app", describe)
        schema = json.loads((SOURCE / "lib/result/results-1.schema.json").read_text())
        jsonschema.validate(frame, schema)
        (van,) = frame["objects"]
        self.assertEqual((van["model"], van["class"], van["label"]), ("bright-box", 7, "van"))
        points = [{"name": "nose", "x": 20, "y": 21, "score": 0.25}, {"x": 22, "y": 23}]
        self.assertEqual((van["keypoints"], van["mask_area"]), (points, 50))
        for owner, listed, kept in ((0, van, meta.get_object(0)), (-1, frame, meta)):
            self.assertEqual([one["label"] for one in listed["classes"]], ["white", "grey"])
            self.assertEqual(listed["texts"], [{"model": "app", "text": 'Zoë "7"\n', "score": 0.5}])
            values = {"model": "app", "name": "speed", "data": [1.5, owner]}
            self.assertEqual((listed["values"], listed["embedding"]), ([values], [0.5, 0.25]))
            self.assertEqual(kept.get_text(0), (True, "app", 'Zoë "7"\n', 0.5))
            self.assertEqual(kept.get_values(0), (True, "app", "speed", [1.5, owner]))
            self.assertEqual(kept.get_nth_embedding(0), (True, "app", [0.5, 0.25]))
            for getter in (kept.get_text, kept.get_values, kept.get_nth_embedding):
                self.assertFalse(getter(1)[0])

    def test_refusals_are_exceptions(self):
        buffer = Gst.Buffer.new_wrapped(PICTURE.tobytes())
        editor = GstTpu.Editor.new(buffer, Gst.Caps(CAPS), "app")
        with self.assertRaisesRegex(GLib.Error, "score is 90") as caught:
            editor.add_object("car", -1, 90, 0, 0, 9, 9)
        self.assertEqual(caught.exception.code, GstTpu.EditorError.VALUE)

        editor.add_object("car", -1, 0.9, 0, 0, 9, 9)
        sample = Gst.Sample.new(buffer, None, None, None)
        with self.assertRaisesRegex(GLib.Error, "not writable"):
            editor.apply(sample.get_buffer())
        copy = buffer.copy_deep()
        editor.apply(copy)
        self.assertEqual(GstTpu.buffer_get_tpu_meta(copy).get_n_objects(), 1)
        self.assertIsNone(GstTpu.buffer_get_tpu_meta(buffer))

    def test_the_example_gives_each_body_a_head(self):
        with tempfile.TemporaryDirectory() as folder:
            raw, given, made = (Path(folder, name) for name in ("raw", "in.png", "out.mkv"))
            raw.write_bytes(PICTURE.tobytes())
            parse = "rawvideoparse format=rgb width=96 height=96"
            line = f"filesrc location={raw} ! {parse} ! pngenc ! filesink location={given}"
            run("gst-launch-1.0", *line.split())
            done = run(
                sys.executable, "-B", SOURCE / "examples/apps/heads.py", DETECTOR, given, made
            )
            body, head = json.loads(done.stdout)["objects"]
            self.assertEqual((head["label"], head["parent"]), ("head", body["id"]))
            self.assertAlmostEqual(head["box"]["height"], body["box"]["height"] / 4, 1)
            self.assertGreater(made.stat().st_size, 0)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads results through the public functions, from Python, and holds them to the JSON."""

import gc
import itertools
import json
import os
import unittest

import gi
import numpy as np
from tpu_test import BUILD, DETECTOR, MODELS, SHARED, main

os.environ["GI_TYPELIB_PATH"] = str(BUILD / "lib")
gi.require_versions({"Gst": "1.0", "GstVideo": "1.0", "GstTpu": "1.0"})
from gi.repository import Gst, GstTpu, GstVideo

Gst.init(None)
BALL = "videotestsrc pattern=ball num-buffers={} ! video/x-raw,width=160,height=120,framerate=10/1"
DETECT = f'tpuinfer model="{DETECTOR}"'
COLOUR = f'tpuinfer model="{MODELS}/colour.onnx"'
CROPS = "tpuconvert regions=objects"
KINDS = ["appear", "end", "enter", "leave", "cross"]


def play(line, prepare=None):
    """Returns each frame's sample, with its JSON."""
    pipeline = Gst.parse_launch(f"{line} ! tpumeta name=meta ! appsink name=sink sync=false")
    lines = []
    pipeline.get_by_name("meta").connect("results", lambda _, text: lines.append(json.loads(text)))
    pipeline.set_state(Gst.State.PLAYING)
    if prepare:
        prepare(pipeline)
    end = pipeline.get_bus()
    samples, sink = [], pipeline.get_by_name("sink")
    while not sink.get_property("eos"):
        samples += filter(None, [sink.emit("try-pull-sample", 100 * Gst.MSECOND)])
        assert not (error := end.pop_filtered(Gst.MessageType.ERROR)), error.parse_error()
    pipeline.set_state(Gst.State.NULL)
    assert samples
    return list(zip(samples, lines, strict=True))


def items(getter):
    return list(itertools.takewhile(bool, map(getter, itertools.count())))


def records(getter):
    found = itertools.takewhile(lambda result: result[0], map(getter, itertools.count()))
    return [result[1] if len(result) == 2 else result[1:] for result in found]


class Bindings(unittest.TestCase):
    def assert_class(self, what, want, measure="score"):
        got = (what.get_model(), what.get_index(), what.get_label())
        self.assertEqual(got, (want["model"], want["class"], want.get("label")))
        self.assertAlmostEqual(what.get_score(), want[measure], 3)

    def assert_object(self, found, want):
        self.assert_class(found.get_class(), want)
        has_parent, parent = found.get_parent()
        self.assertEqual(parent if has_parent else None, want.get("parent"))
        self.assertEqual(found.get_id(), want["id"])
        self.assertEqual(found.get_track(), want.get("track", 0))
        self.assertEqual(found.is_predicted(), want.get("predicted", False))
        self.assertEqual(items(found.get_zone), want.get("zones", []))
        self.assertEqual(found.get_mask() is not None, "mask_area" in want)
        np.testing.assert_allclose(found.get_box(), list(want["box"].values()), atol=0.11)
        np.testing.assert_allclose(found.get_embedding(), want.get("embedding", []), atol=1e-6)
        for what, listed in zip(items(found.get_attribute), want.get("classes", []), strict=True):
            self.assert_class(what, listed)
        for got, point in zip(records(found.get_keypoint), want.get("keypoints", []), strict=True):
            self.assertEqual(got[0], point["name"])
            np.testing.assert_allclose(got[1:], [point[k] for k in ("x", "y", "score")], atol=0.06)

    def assert_frame(self, meta, want):
        def pairs(got, name):
            return zip(got, want.get(name, []), strict=True)

        self.assertEqual(tuple(meta.get_frame_size()), (want["width"], want["height"]))
        np.testing.assert_allclose(meta.get_embedding(), want.get("embedding", []), atol=1e-6)
        for found, listed in pairs(items(meta.get_object), "objects"):
            self.assert_object(found, listed)
        for what, listed in pairs(items(meta.get_class), "classes"):
            self.assert_class(what, listed)
        for event, listed in pairs(records(meta.get_event), "events"):
            self.assert_class(event.what, listed)
            self.assertEqual((KINDS[event.kind], event.track), (listed["kind"], listed["track"]))
            self.assertEqual(event.name, listed.get("zone", listed.get("line")))
            self.assertEqual(event.count, listed.get("count", event.count))
            self.assertEqual(event.duration, listed.get("duration_ns", event.duration))
            if "direction" in listed:
                self.assertEqual(event.is_in, listed["direction"] == "in")
        for count, listed in pairs(records(meta.get_count), "counts"):
            self.assertEqual(count.name, listed["line" if count.is_line else "zone"])
            got = (count.n_in, count.n_out, count.n_inside)
            self.assertEqual(got, (listed["in"], listed["out"], listed.get("inside", 0)))
        for inference, listed in pairs(records(meta.get_inference), "inferences"):
            self.assertEqual(inference.model, listed["model"])
            self.assertEqual(inference.status, getattr(GstTpu.Status, listed["status"].upper()))
            self.assertEqual(inference.device_ns, listed.get("device_ns", 0))

    def check(self, line, *keys):
        frames = play(line)
        for sample, want in frames:
            self.assert_frame(GstTpu.buffer_get_tpu_meta(sample.get_buffer()), want)
        for key in keys:
            self.assertIn(f'"{key}"', json.dumps([want for _, want in frames]))
        return frames

    def test_tracks_zones_events_and_counts(self):
        tracker = 'tputrack zones="left:0,0,65%,100%" lines="gate: 65%,0 65%,100%"'
        line = f"{BALL.format(50)} ! {DETECT} interval=2 ! {tracker}"
        self.check(line, "predicted", "zones", "leave", "cross", "counts")

    def test_later_stages(self):
        first = f"{BALL.format(1)} ! {DETECT} ! {CROPS}"
        self.check(f"{first} ! {COLOUR} ! {CROPS} ! {DETECT}", "classes", "parent")
        self.check(f"{first} ! {COLOUR} decoder=embedding", "embedding")
        self.check(f"{BALL.format(1)} ! {COLOUR} decoder=embedding ! {COLOUR}", "embedding")

    def test_keypoints_and_segments(self):
        if not (SHARED / "zoo").exists():
            self.skipTest("../shared/zoo is absent")
        line = f'filesrc location="{SHARED}/zoo/images/squat.png" ! pngdec'
        for model in ("movenet_single_pose_lightning_ptq", "deeplabv3"):
            line += f' ! tpuinfer model="{SHARED}/zoo/models/{model}.tflite"'
        ((sample, want),) = self.check(line, "keypoints", "segments")
        what, mask, value = GstTpu.buffer_get_tpu_meta(sample.get_buffer()).get_segment(0)
        del sample
        self.assert_class(what, want["segments"][0], "share")
        cells, columns, rows = mask.get_cells()
        grid = np.frombuffer(cells.get_data(), np.uint8).reshape(rows, columns)
        self.assertAlmostEqual((grid == value).mean(), what.get_score(), 2)

    def test_a_tensor_outlives_its_buffer(self):
        source = "videotestsrc num-buffers=1 pattern=blue ! video/x-raw,format=RGB"
        ((sample, _),) = play(f"{source} ! {COLOUR} attach-tensors=true")
        tensor = GstTpu.buffer_get_tpu_tensor_meta(sample.get_buffer(), None, "means")
        del sample
        play(f"{source.replace('blue', 'red')} ! {COLOUR} attach-tensors=true")
        self.assertEqual((tensor.get_shape(), tensor.get_data_type()), ([1, 3], "float32"))
        data = tensor.get_data()
        del tensor
        gc.collect()
        np.testing.assert_allclose(np.frombuffer(data.get_data(), np.float32), [0, 0, 1], atol=1e-4)

    def test_all_that_is_kept_outlives_its_sample(self):
        def keep(sample):
            meta = GstTpu.buffer_get_tpu_meta(sample.get_buffer())
            return {
                "objects": items(meta.get_object),
                "classes": [found.get_class() for found in items(meta.get_object)],
                "attributes": [items(found.get_attribute) for found in items(meta.get_object)],
                "events": records(meta.get_event),
            }

        line = f'{BALL.format(20)} ! {DETECT} ! tputrack zones="0,0,65%,100%" ! {CROPS} ! {COLOUR}'
        # Two runs, so that no kept meta keeps the other things alive.
        metas = [(GstTpu.buffer_get_tpu_meta(one.get_buffer()), want) for one, want in play(line)]
        parts = [(keep(sample), want) for sample, want in play(line)]
        gc.collect()
        play(f"{BALL.format(40)} ! videoflip method=rotate-180 ! {DETECT} ! tputrack")
        for meta, want in metas:
            self.assert_frame(meta, want)
        self.assertTrue(parts[0][0]["events"] and parts[0][0]["attributes"][0])
        for kept, want in parts:
            for index, listed in enumerate(want["objects"]):
                self.assert_object(kept["objects"][index], listed)
                self.assert_class(kept["classes"][index], listed)
                self.assert_class(kept["attributes"][index][0], listed["classes"][0])
            for event, listed in zip(kept["events"], want.get("events", []), strict=True):
                self.assert_class(event.what, listed)

    def test_a_kept_meta_does_not_follow_changes_downstream(self):
        kept = []

        def keep(_, info):
            kept.append(GstTpu.buffer_get_tpu_meta(info.get_buffer()))
            return Gst.PadProbeReturn.OK

        pipeline = Gst.parse_launch(f"{BALL.format(3)} ! {DETECT} name=infer ! tputrack ! fakesink")
        pad = pipeline.get_by_name("infer").get_static_pad("src")
        pad.add_probe(Gst.PadProbeType.BUFFER, keep)
        pipeline.set_state(Gst.State.PLAYING)
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
        pipeline.set_state(Gst.State.NULL)
        self.assertEqual([meta.get_object(0).get_track() for meta in kept], [0, 0, 0])

    def test_totals_are_saved_restored_and_reset(self):
        first, second = (Gst.ElementFactory.make("tputrack") for _ in range(2))
        Gst.util_set_object_arg(first, "counts", "c, lines=<[line, name=door, in=120, out=80]>")
        second.props.counts = Gst.Structure.new_from_string(first.props.counts.to_string())
        self.assertTrue(second.emit("reset-counts").is_equal(first.props.counts))
        self.assertIn("120", first.props.counts.to_string())
        self.assertNotIn("120", second.props.counts.to_string())

    def test_a_tensor_tells_its_region_and_its_bars(self):
        halves = 'tpuconvert regions=zones zones="a:0,0,80,40; b:100,20,50,100" fit=letterbox'
        line = f'{BALL.format(1)} ! {halves} model="{MODELS}/two-outputs.onnx" ! '
        line += f'tpuinfer model="{MODELS}/two-outputs.onnx" decoder=none attach-tensors=true'
        ((sample, _),) = play(line)
        buffer = sample.get_buffer()
        tensors = items(lambda index: GstTpu.buffer_get_nth_tpu_tensor_meta(buffer, index))
        wide, tall = ((0, 0, 80, 40), (0, 8, 32, 16)), ((100, 20, 50, 100), (8, 0, 16, 32))
        self.assertEqual(
            [(one.is_input(), (one.get_region(), one.get_picture())) for one in tensors],
            [(True, wide), (True, tall), *[(False, wide)] * 2, *[(False, tall)] * 2],
        )

    def test_an_applications_region_is_tracked_classified_and_drawn(self):
        def push(pipeline):
            source = pipeline.get_by_name("source")
            for number in range(4):
                picture = np.zeros((120, 160, 3), np.uint8)
                picture[40:80, 40:100, 2] = 255
                buffer = Gst.Buffer.new_wrapped(picture.tobytes())
                buffer.pts = number * 100 * Gst.MSECOND
                GstVideo.buffer_add_video_region_of_interest_meta(buffer, "car", 40, 40, 60, 40)
                source.emit("push-buffer", buffer)
            source.emit("end-of-stream")

        caps = "video/x-raw,format=RGB,width=160,height=120,framerate=10/1"
        source = f"appsrc name=source format=time caps={caps}"
        _, frame = play(f"{source} ! tputrack ! {CROPS} classes=car ! {COLOUR}", push)[-1]
        (car,) = frame["objects"]
        self.assertEqual((car["model"], car["class"], car["label"]), ("upstream", -1, "car"))
        self.assertEqual((car["track"], car["classes"][0]["class"]), (1, 2))

        buffer = play(f"{source} ! tpuoverlay show-labels=false", push)[-1][0].get_buffer()
        drawn = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)
        rows, columns = np.nonzero(drawn.reshape(120, 160, 3)[:, :, :2].any(axis=2))
        edges = [columns.min(), rows.min(), columns.max(), rows.max()]
        np.testing.assert_allclose(edges, [40, 40, 99, 79], atol=2)


if __name__ == "__main__":
    main()

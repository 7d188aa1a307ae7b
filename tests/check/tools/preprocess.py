# SPDX-License-Identifier: LGPL-2.1-or-later
"""Where a model's preprocessing comes from, and the refusal to guess it."""

import json
import sys
from pathlib import Path

import numpy as np
from scratch import Scratch, launch, tool
from tpu_test import SOURCE, lines_of, main, run

sys.path.append(str(SOURCE / "tests/models"))
from onnx_graph import OnnxGraph
from tflite_graph import Op, Options, TfliteGraph

IMAGENET = ("rgb", 123.675, 58.395)
SIGNED, RAW, RAW_BGR = ("rgb", 127.5, 127.5), ("rgb", 0, 1), ("bgr", 0, 1)
ORANGE = "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86400"
ORANGE += " ! video/x-raw,format=RGB,width=32,height=32"


def save(
    path="m.onnx", names=(), side=128, before=None, pads=(0, 0, 0, 0), auto_pad=None, **properties
):
    """Gives the mean of each channel, through nodes with `names`, the first a convolution."""
    g = OnnxGraph()
    value = g.input("image", np.float32, [1, 3, side, side])
    if before:
        value = g.op(before, value, g.constant(1, np.float32))
    padding = {"auto_pad": auto_pad} if auto_pad else {"pads": pads}
    value = g.op("Conv", value, g.constant(np.eye(3)[..., None, None], np.float32), **padding)
    first = len(g.proto.node) - 1
    value = g.op("Identity", g.op("MaxPool", value, kernel_shape=[1, 1]))
    for node, name in zip(g.proto.node[first:], names, strict=False):
        node.name = name
    g.output("means", g.op("ReduceMean", value, axes=[2, 3], keepdims=0), np.float32, [1, 3])
    g.properties = properties
    Path(path).write_bytes(g.serialize())
    return path


def inspect(*words):
    return json.loads(tool("inspect", "--json", *words).stdout)


def normalisation(report):
    if "problem" in report:
        return None
    found = report["preprocessing"]
    return found["order"], round(found["mean"][0], 3), round(found["std"][0], 3)


def settings(report, *keys):
    return [report["settings"].get(key, {}).get("value") for key in keys]


class Presets(Scratch):
    def embed(self, elements):
        (frame,) = lines_of(launch(f"{ORANGE} ! {elements} ! tpumeta location=- ! fakesink"))
        return frame["embedding"]

    def test_each_gives_the_model_its_numbers(self):
        model = save()
        pixel = np.array([200, 100, 0])
        for name, want in {
            "unit": pixel / 255,
            "signed": pixel / 127.5 - 1,
            "raw": pixel,
            "raw-bgr": pixel[::-1],
            "imagenet": (pixel / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        }.items():
            got = self.embed(f"tpuinfer model={model} decoder=embedding preprocess={name}")
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3, err_msg=name)
        elements = f"tpuconvert mean=0 std=2 ! tpuinfer model={model} decoder=embedding"
        for more in ("", " preprocess=unit"):
            np.testing.assert_allclose(self.embed(elements + more), pixel / 2, atol=0.1)

    def test_imagenet_crops_for_a_classifier_alone(self):
        keys = ("fit", "crop-fraction", "filter")
        report = inspect(save(), "--preprocess=imagenet")
        self.assertEqual(settings(report, *keys), ["crop", "0.875", "area"])
        self.assertEqual(report["settings"]["mean"]["origin"], "option")
        self.assertEqual(report["settings"]["decoder"]["origin"], "assumed")
        report = inspect("m.onnx", "--preprocess=imagenet", "--decoder=embedding")
        self.assertEqual(settings(report, *keys), ["stretch", None, None])
        self.assertIn("raw-bgr", tool("inspect", "m.onnx", "--preprocess=x", status=1).stderr)

    def test_a_float_model_that_tells_nothing_is_refused(self):
        for element in (f"tpuinfer model={save()}", "tpuconvert model=m.onnx"):
            done = run(
                "gst-launch-1.0", "-q", *f"{ORANGE} ! {element} ! fakesink".split(), status=1
            )
            self.assertIn("Set preprocess", done.stderr)
        # A saved description must not turn the guess into a fact.
        tool("inspect", "m.onnx", "--write-description")
        self.assertIn("Set preprocess", inspect("m.onnx")["problem"])

    def test_a_picture_is_tried_under_each(self):
        launch(f"{ORANGE} ! pngenc ! filesink location=a.png")
        Path("names").write_text("red\ngreen\nblue\n")
        words = ("inspect", save(), "--labels=names", "--try", "a.png")
        best = {
            entry["preprocess"]: entry["results"]["classes"][0]["label"]
            for entry in json.loads(tool(*words, "--json").stdout)["presets"]
        }
        want = dict.fromkeys(("unit", "signed", "raw", "imagenet"), "red") | {"raw-bgr": "blue"}
        self.assertEqual(best, want)
        self.assertRegex(tool(*words).stdout, r"preprocess=raw-bgr +blue 1.00")
        self.assertIn("b.png", tool("inspect", "m.onnx", "--try", "b.png", status=1).stderr)


class Sources(Scratch):
    def test_exporters_are_known_by_their_names(self):
        timm = ("/conv_stem/Conv", "/blocks/blocks.0/conv_pwl/Conv")
        resnet = ("/conv1/Conv", "/layer4/layer4.0/x")
        keras = ("Conv1", "model/expanded_conv_depthwise/x", "model/block_16_project/x")
        for want, model in (
            (IMAGENET, {"names": timm}),
            (IMAGENET, {"names": resnet}),
            (IMAGENET, {"names": ("/features/features.0/features.0.0/Conv", "/classifier/Gemm")}),
            (SIGNED, {"names": keras}),
            (RAW, {"names": ("model/rescaling/mul", *keras[1:]), "before": "Mul"}),
            (RAW_BGR, {"path": "hat-recognition-retail-0001.onnx"}),
            (None, {"path": "hat-recognition-retail-2024.onnx"}),
            (None, {"path": "my-retail-0001.onnx"}),
            (None, {"path": "hat-recognition-retail-0001.onnx", "names": timm}),
            (None, {"names": timm, "auto_pad": "SAME_UPPER"}),
            (None, {"names": timm, "pads": (0, 0, 1, 1)}),
            (None, {"names": ("/conv_stem/Conv", "/blocks/blocks.0/conv_pw/Conv")}),
            (None, {"names": resnet, "path": "resnet34.ra4_e3600_r224_in1k.onnx"}),
            (None, {"names": timm, "before": "Sub"}),
            (None, {"names": resnet, "side": 32}),
            (None, {"names": ("/conv1/Conv", "/fc/Gemm")}),
            (None, {"names": keras, "before": "Mul"}),
        ):
            report = inspect(save(**model))
            self.assertEqual(normalisation(report), want, model)
            self.assertEqual(report["settings"]["mean"]["origin"], "assumed")

    def test_teachable_machine_takes_the_centre_square(self):
        g = TfliteGraph()
        image = g.input("sequential_1_input", np.float32, [1, 128, 128, 3])
        features = g.tensor("features", np.float32, [1, 128, 128, 3])
        weights = [g.constant(np.ones(shape), np.float32) for shape in ([3, 1, 1, 3], [3])]
        strides = (Options.CONV_2D, {1: np.int32(1), 2: np.int32(1)})
        g.op(Op.CONV_2D, [image, *weights], [features], strides)
        scores = g.output("sequential_3/dense_Dense2/Softmax", np.float32, [1, 3])
        g.op(Op.MEAN, [features, g.constant([1, 2], np.int32)], [scores], (Options.REDUCER, {}))
        Path("m.tflite").write_bytes(g.serialize())
        report = inspect("m.tflite")
        self.assertEqual(normalisation(report), SIGNED)
        self.assertEqual(settings(report, "fit", "crop-fraction", "filter"), ["crop", "1", "area"])

    def test_paddle_is_told_the_size_of_its_input_and_a_scale_of_one(self):
        g = OnnxGraph()
        size = g.input("im_shape", np.float32, [1, 2])
        g.input("image", np.float32, [1, 3, 96, 128])
        scale = g.input("scale_factor", np.float32, [1, 2])
        # The one box ends at half the height across, and at half the width down.
        corner = g.op("Mul", g.op("Div", size, scale), g.constant(0.5, np.float32))
        row = g.op("Concat", g.constant([[3, 0.9, 0, 0]], np.float32), corner, axis=1)
        g.output("rows", row, np.float32, [1, 6])
        g.output("count", g.op("Identity", g.constant([1], np.int32)), np.int32, [1])
        Path("m.onnx").write_bytes(g.serialize())
        self.assertIn("Set preprocess", inspect("m.onnx")["problem"])
        elements = "tpuinfer model=m.onnx preprocess=unit ! tpumeta location=- ! fakesink"
        (frame,) = lines_of(launch(f"{ORANGE} ! {elements}"))
        (found,) = frame["objects"]
        self.assertEqual(found["class"], 3)
        self.assertAlmostEqual(found["box"]["width"] / frame["width"], 48 / 128, places=2)
        self.assertAlmostEqual(found["box"]["height"] / frame["height"], 64 / 96, places=2)

    def test_onnx_has_properties_for_it(self):
        stated = {
            "image.nominalpixelrange": "NominalRange_0_255",
            "Image.BitmapPixelFormat": "Bgr8",
        }
        self.assertEqual(normalisation(inspect(save(**stated))), RAW_BGR)
        self.assertEqual(normalisation(inspect("m.onnx", "--preprocess=signed")), SIGNED)

    def test_hugging_face_files(self):
        keys = ("fit", "crop-fraction", "align", "std")
        half = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
        timm = {"architecture": "a", "input_size": [3, 128, 128], "crop_pct": 0.9}
        clip = {"size": {"shortest_edge": 128}, "crop_size": 128, **half}
        levit = {"image_processor_type": "LevitImageProcessor", **clip}
        padded = {"size": {"max_height": 128, "max_width": 128}, **half}
        for name, content, want in (
            ("config", {**timm, "mean": [0.5] * 3, "std": [0.5] * 3}, ["crop", "0.9", None]),
            ("processor_config", {"image_processor": clip}, ["crop", "1", None]),
            ("preprocessor_config", levit, ["crop", "0.875", None]),
            ("preprocessor_config", padded, ["letterbox", None, "top-left"]),
        ):
            Path(f"{name}.json").write_text(json.dumps(content))
            self.assertEqual(settings(inspect(save()), *keys), [*want, "127.5"], content)
            Path(f"{name}.json").unlink()

    def test_no_decoder_keeps_the_preprocessing(self):
        g = OnnxGraph()
        mean = g.op("ReduceMean", g.input("images", np.float32, [1, 3, 64, 64]), keepdims=0)
        rows = g.op(
            "Add",
            g.op("Mul", mean, g.constant(0, np.float32)),
            g.constant(np.tile([-0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3], (1, 84, 1)), np.float32),
        )
        g.output("output", rows, np.float32, [1, 84, 7])
        Path("x.onnx").write_bytes(g.serialize())
        decoded, raw = inspect("x.onnx"), inspect("x.onnx", "--decoder=none")
        self.assertEqual((decoded["family"], normalisation(decoded)), ("yolox", RAW_BGR))
        self.assertEqual(raw["preprocessing"], decoded["preprocessing"])


if __name__ == "__main__":
    main()

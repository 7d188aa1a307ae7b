# SPDX-License-Identifier: LGPL-2.1-or-later
"""The OpenVINO back end, and how backend=auto chooses between it and a file's own runtime."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from tpu_test import BUILD, MODELS, SOURCE, TOOL, lines_of, main, run

sys.path.append(str(SOURCE / "tests/models"))
from ir_models import METADATA, colour_classifier
from onnx_graph import OnnxGraph
from tflite_graph import Op, Options, TfliteGraph

STAND_IN = BUILD / "tests/check/ext/openvino/libstand-in-openvino.so"
OWN = ("onnxruntime", "fp32")
FAST = ("openvino", "fp32") if platform.machine() == "x86_64" else OWN
BF16 = ("openvino", "bf16") if FAST != OWN else OWN


def detector(bias=-1.0, side=64, padding=8 << 20):
    """A YOLOv8 head on random filters, in a file that is large enough for another engine."""
    g, rng, levels = OnnxGraph(), np.random.default_rng(1), []
    image = g.input("images", np.float32, [1, 3, side, side])
    for stride in (8, 16, 32):
        weights = g.constant(rng.normal(0, 1 / stride, (10, 3, stride, stride)), np.float32)
        biases = g.constant([0] * 4 + [bias] * 6, np.float32)
        cells = g.op("Conv", image, weights, biases, strides=[stride, stride])
        levels.append(g.op("Reshape", cells, g.constant([1, 10, -1], np.int64)))
    shares = g.op("Sigmoid", g.op("Concat", *levels, axis=2))
    scales = g.constant(np.reshape([64, 64, 32, 32] + [1] * 6, (1, 10, 1)), np.float32)
    g.output("output0", g.op("Mul", shares, scales), np.float32, [1, 10, "cells"])
    g.properties = {"task": "detect", "imgsz": "[64, 64]", "names": str(dict(enumerate("abcdef")))}
    g.proto.doc_string = " " * padding
    return g.serialize()


def dense_tflite(dtype):
    """A classifier of floats, large enough for another engine, with weights of this type."""
    g, rng = TfliteGraph(), np.random.default_rng(1)
    weights = rng.integers(-127, 128, (250, 64, 64, 3))
    weights = g.constant(weights if dtype == np.int8 else weights * 2e-4, dtype)
    if dtype == np.int8:
        g.quantise(weights, 2e-4, 0)
    inputs = [g.input("x", np.float32, [1, 64, 64, 3]), weights, g.constant([0] * 250, np.float32)]
    valid = (Options.CONV_2D, {0: np.int8(1), 1: np.int32(1), 2: np.int32(1)})
    g.op(Op.CONV_2D, inputs, [g.output("y", np.float32, [1, 1, 1, 250])], valid, 2)
    return g.serialize()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        self.cache = Path("cache/gst-tpu")
        self.env = {**os.environ, "XDG_CACHE_HOME": str(Path("cache").resolve())}
        Path("m.onnx").write_bytes(detector())

    def stand_in(self, words):
        self.env |= {"GST_TPU_OPENVINO_LIBRARY": str(STAND_IN), "STAND_IN": words}

    def infer(self, *properties, model="m.onnx", pattern="smpte", height=64, status=0):
        done = run(
            *f"gst-launch-1.0 -q videotestsrc num-buffers=1 pattern={pattern}".split(),
            *f"! video/x-raw,width=64,height={height} ! tpuinfer instances=1 model={model}".split(),
            *properties,
            *["!", "tpumeta", "location=-", "!", "fakesink"],
            status=status,
            env=self.env,
        )
        return done.stderr if status else lines_of(done.stdout)[0]

    def assert_engine(self, expected, *properties, **more):
        frame = self.infer(*properties, **more)
        (inference,) = frame["inferences"]
        self.assertEqual((inference["backend"], inference["precision"]), expected)
        return frame

    def assert_same_objects(self, a, b):
        self.assertGreater(len(a["objects"]), 3)
        self.assertEqual([o["class"] for o in a["objects"]], [o["class"] for o in b["objects"]])
        for x, y in zip(a["objects"], b["objects"], strict=True):
            self.assertAlmostEqual(x["score"], y["score"], delta=1e-3)


class Choice(Case):
    def test_the_faster_engine_gives_the_same_results(self):
        self.stand_in("")
        own = self.assert_engine(OWN, "backend=onnxruntime")
        self.assert_same_objects(own, self.assert_engine(FAST))
        report = json.loads(run(TOOL, "inspect", "--json", "m.onnx", env=self.env).stdout)
        self.assertEqual((report["backend"], report["precision"]), FAST)

    def test_a_small_file_stays_with_its_own_runtime(self):
        Path("m.onnx").write_bytes(detector(padding=0))
        self.assert_engine(OWN)

    def test_weights_that_an_old_exporter_lists_as_inputs(self):
        own = self.assert_engine(OWN, "backend=onnxruntime")
        for ir_version in (3, 7):
            model = onnx.load_from_string(detector(padding=0))
            model.ir_version = ir_version
            model.graph.input.extend(
                onnx.helper.make_tensor_value_info(weights.name, weights.data_type, weights.dims)
                for weights in model.graph.initializer
            )
            Path("m.onnx").write_bytes(model.SerializeToString())
            frame = self.assert_engine(
                ("openvino", "fp32"), "backend=openvino", "options=precision=fp32"
            )
            self.assert_same_objects(own, frame)

    def test_free_sizes(self):
        Path("m.onnx").write_bytes(detector(side="side"))
        own = self.assert_engine(OWN, "backend=onnxruntime")
        self.assert_same_objects(own, self.assert_engine(FAST, "options=precision=fp32"))

    def test_bf16_only_for_decoded_results(self):
        self.stand_in("bf16")
        self.assert_engine(BF16)
        self.assert_engine(FAST, "options=precision=fp32")
        self.assert_engine(OWN, "attach-tensors=true")
        self.assert_engine(("openvino", "fp32"), "attach-tensors=true", "backend=openvino")

    def test_bf16_that_disagrees_runs_only_on_demand(self):
        self.stand_in("bf16 coarse")
        self.assert_engine(FAST)
        self.assert_engine(("openvino", "bf16"), "options=precision=bf16")

    def test_tflite_moves_for_bf16_unless_it_computes_in_integers(self):
        self.stand_in("bf16")
        moved = BF16 if FAST != OWN else ("litert", "fp32")
        for dtype, engine in ((np.float32, moved), (np.int8, ("litert", "int8"))):
            Path("m.tflite").write_bytes(dense_tflite(dtype))
            self.assert_engine(engine, "preprocess=unit", model="m.tflite")

    def test_values_stay_at_the_files_precision(self):
        g = OnnxGraph()
        means = g.op(
            "ReduceMean", g.input("x", np.float32, [1, 3, 64, 64]), axes=[2, 3], keepdims=0
        )
        g.output("metres", g.op("Add", means, g.constant(1, np.float32)), np.float32, [1, 3])
        g.proto.doc_string = " " * (8 << 20)
        Path("m.onnx").write_bytes(g.serialize())
        self.stand_in("bf16")
        self.assert_engine(FAST, "decoder=values", "preprocess=unit")

    def test_a_wrong_engine_is_caught_even_if_nothing_is_detected(self):
        self.stand_in("wrong")
        for bias in (-1, -7, -30):
            Path("m.onnx").write_bytes(detector(bias))
            self.assert_engine(OWN)

    def test_a_wrong_engine_is_refused_when_it_is_asked_for(self):
        self.stand_in("wrong")
        for wish in (
            "backend=openvino",
            "device=openvino:CPU options=precision=fp32",
            "backend=openvino attach-tensors=true",
        ):
            self.assertIn(
                "other results through openvino than through onnxruntime",
                self.infer(*wish.split(), status=255),
            )

    def test_a_refusal_leaves_the_model_to_its_own_runtime(self):
        self.stand_in("refuses")
        self.assert_engine(OWN)
        self.assertIn("OpenVINO cannot load 'm.onnx'", self.infer("backend=openvino", status=255))

    def test_without_the_library(self):
        self.env["GST_TPU_OPENVINO_LIBRARY"] = "/absent.so"
        self.assert_engine(OWN)
        self.assertIn("GST_TPU_OPENVINO_LIBRARY", self.infer("backend=openvino", status=255))

    def test_devices(self):
        self.stand_in("gpu")
        for device in ("openvino:CPU", "openvino:GPU"):
            frame = self.assert_engine(("openvino", "fp32"), f"device={device}")
            self.assertEqual(frame["inferences"][0]["device"], device)
        self.assertIn("finds only CPU, GPU", self.infer("device=openvino:NPU", status=255))

    def test_bench_compares_the_engines(self):
        self.stand_in("")
        report = json.loads(run(TOOL, "bench", "--json", "--runs=1", "m.onnx", env=self.env).stdout)
        engines = [(row["backend"], row["precision"]) for row in report["engines"]]
        self.assertEqual(engines[0], FAST)
        self.assertCountEqual(engines, [OWN, ("openvino", "fp32")])

    def test_tensors_equal_those_of_the_files_own_runtime(self):
        for name in ("conv.tflite", "quantised.tflite", "passthrough.onnx", "positives.onnx"):
            run(TOOL, "self-test", "--device", "openvino:CPU", MODELS / name, env=self.env)


class Threads(Case):
    def test_a_run_stays_on_the_thread_that_the_scheduler_pauses(self):
        Path("m.onnx").write_bytes(detector(side=640, padding=0))
        line = "videotestsrc pattern=black ! tpuinfer model=m.onnx backend=openvino priority=1"
        line += " instances=1 threads=1 input-size=model top-k=1 ! tpumeta location=- ! fakesink"
        process = self.enterContext(
            subprocess.Popen(
                ["gst-launch-1.0", "-q", *line.split()], stdout=subprocess.PIPE, env=self.env
            )
        )
        self.addCleanup(process.kill)

        def spent_after(frames):
            """Nanoseconds of CPU time by thread name. The library's threads have their maker's."""
            for _ in range(frames):
                self.assertTrue(process.stdout.readline())
            spent = Counter()
            for task in Path(f"/proc/{process.pid}/task").iterdir():
                name = (task / "comm").read_text().strip()
                spent[name] += int((task / "schedstat").read_text().split()[0])
            return spent

        before, spent = spent_after(5), Counter()
        while spent["tpu-background"] + spent["tpu-load"] < 1e8:
            spent = spent_after(5) - before
        self.assertGreater(spent["tpu-background"], 10 * spent["tpu-load"])


class Cache(Case):
    def objects(self, *properties, **more):
        return self.infer("backend=openvino", *properties, **more)["objects"]

    def test_results_do_not_depend_on_it(self):
        cold = self.infer()["objects"]
        if FAST != OWN:
            suffixes = {file.suffix for file in self.cache.iterdir()}
            self.assertEqual(suffixes, {".verdict", ".trial", ".openvino", ".sum"})
        self.assertEqual(self.infer()["objects"], cold)
        for file in self.cache.glob("*.[tvo]*"):
            if file.suffix != ".sum":
                content = file.read_bytes()
                file.write_bytes(content[:-1000] + b"\x7f" * 1000)
        self.assertEqual(self.infer()["objects"], cold)
        self.env["XDG_CACHE_HOME"] = "/dev/null"
        self.assertEqual(self.infer()["objects"], cold)

    def test_a_warm_start_compiles_nothing(self):
        self.stand_in("")
        cold = self.objects()
        self.stand_in("refuses")
        self.assertEqual(self.objects(), cold)

    def test_what_was_used_longest_ago_goes(self):
        self.cache.mkdir(parents=True)
        for name, time in (("old", 1), ("newer", 2)):
            with (self.cache / name).open("wb") as file:
                file.truncate(600 << 20)
            os.utime(self.cache / name, (time, time))
        self.objects()
        self.assertFalse((self.cache / "old").exists())
        self.assertTrue((self.cache / "newer").exists())

    def test_nothing_is_kept_of_a_sealed_model_or_on_request(self):
        run(TOOL, "keygen", "--key-file", "key")
        run(TOOL, "seal", "--key-file", "key", "m.onnx")
        sealed = self.objects("key-file=key", model="m.onnx.sealed")
        self.assertEqual(sealed[0]["score"], self.objects('cache-dir=""')[0]["score"])
        self.infer("key-file=key", model="m.onnx.sealed")
        self.assertFalse(self.cache.exists())

    def test_nor_is_the_verdict_on_a_size(self):
        Path("m.onnx").write_bytes((MODELS / "cells.onnx").read_bytes())
        run(TOOL, "keygen", "--key-file", "key")
        run(TOOL, "seal", "--key-file", "key", "m.onnx")
        for model, option in (("m.onnx", 'cache-dir=""'), ("m.onnx.sealed", "key-file=key")):
            (inference,) = self.infer(option, model=model, height=32)["inferences"]
            self.assertEqual(inference["input_height"], 128)
        self.assertFalse(self.cache.exists())


class Ir(Case):
    def setUp(self):
        super().setUp()
        self.xml, self.weights = Path("export/m.xml"), Path("export/m.bin")
        self.xml.parent.mkdir()
        self.write()
        Path("export/metadata.yaml").write_text(METADATA)

    def write(self, **arguments):
        for file, content in zip(
            (self.xml, self.weights), colour_classifier(**arguments), strict=True
        ):
            file.write_bytes(content)

    def label(self, model="export", pattern="green"):
        return self.infer(model=model, pattern=pattern)["classes"][0]["label"]

    def test_a_folder_or_its_file_with_fixed_or_free_sizes(self):
        self.assertEqual(self.label(), "green")
        self.write(shape="?,3,?,?")
        self.assertEqual(self.label(self.xml, "blue"), "blue")

    def test_new_weights_do_not_get_the_cached_graph(self):
        self.assertEqual(self.label(), "green")
        self.write(order=(2, 0, 1))
        self.assertEqual(self.label(), "blue")

    def test_damage(self):
        for file, change, cause in (
            (self.weights, lambda content: content[:-4], "truncated, or another model's"),
            (self.weights, lambda content: content + bytes(4), "truncated, or another model's"),
            (self.weights, lambda content: content[:-8] + b"\xff" * 8, "are not numbers"),
            (self.xml, lambda content: content.replace(b'offset="0"', b'offset="8"'), "overlap"),
            (self.xml, lambda content: content[:-40], "not whole XML"),
            (
                self.xml,
                lambda content: content.replace(b"SoftMax", b"Soft"),
                "OpenVINO cannot load",
            ),
        ):
            self.write()
            file.write_bytes(change(file.read_bytes()))
            self.assertIn(cause, self.infer(model=self.xml, status=255))
        self.weights.unlink()
        self.assertIn("Put its .bin file beside it", self.infer(model=self.xml, status=255))


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""LiteRT's GPU, on a software Vulkan driver, held to the CPU."""

import contextlib
import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np
from tpu_test import BUILD, MODELS, SHARED, SOURCE, TOOL, lines_of, main, run

DRIVERS = sorted(SOURCE.glob(".deps/lavapipe/share/vulkan/icd.d/*.json"))
SQUARE = MODELS / "square.tflite"
NO_DRIVER = {**os.environ, "VK_DRIVER_FILES": "/absent.json"}


def ids(env):
    report = json.loads(run(TOOL, "devices", "--json", env=env).stdout)
    return [device["id"] for device in report["devices"]]


def frames(properties, env):
    line = f"videotestsrc num-buffers=2 ! tpuinfer mode=sync decoder=none model={SQUARE}"
    line += f" {properties} ! tpumeta location=- ! fakesink"
    done = run("gst-launch-1.0", "-q", *line.split(), env=env)
    return [frame["inferences"][0] for frame in lines_of(done.stdout)]


class Absent(unittest.TestCase):
    def test_a_missing_driver_is_an_error_that_names_the_package(self):
        self.assertNotIn("gpu:0", ids(NO_DRIVER))
        done = run(TOOL, "inspect", SQUARE, "--device=gpu:0", status=1, env=NO_DRIVER)
        self.assertIn("mesa-vulkan-drivers", done.stderr)

    def test_the_fallback_stands_in(self):
        inference = frames(f"device=gpu:0 fallback-model={SQUARE}", NO_DRIVER)[0]
        self.assertEqual([inference["device"], inference["status"]], ["cpu", "done"])


@unittest.skipUnless(DRIVERS, "lavapipe is absent")
class Software(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {
            **os.environ,
            "VK_DRIVER_FILES": str(DRIVERS[0]),
            "MESA_SHADER_CACHE_DIR": str(self.folder),
            # The driver compiles a model's shaders in its first run, on which LiteRT sets a limit.
            "GALLIVM_PERF": "nopt",
            # The driver needs a newer C++ library than another plugin may have loaded.
            "LD_PRELOAD": str(SOURCE / ".deps/lavapipe/lib/libstdc++.so.6"),
        }

    def compute(self, model, values, *options):
        np.save(self.folder / "x.npy", values)
        out = Path(tempfile.mkdtemp(dir=self.folder))
        words = (f"--input={self.folder}/x.npy", f"--output-dir={out}", "--format=npy")
        run(TOOL, "run", model, *words, *options, env=self.env)
        return np.load(next(out.glob("*.npy")))

    def test_it_is_listed_only_if_the_software_driver_was_chosen(self):
        self.assertIn("gpu:0", ids(self.env))
        self.env["VK_ICD_FILENAMES"] = self.env.pop("VK_DRIVER_FILES")
        self.assertNotIn("gpu:0", ids(self.env))

    def test_frames_go_there_with_their_priority_and_timing_but_never_by_default(self):
        for inference in (inferences := frames("device=gpu:0 priority=3", self.env)):
            self.assertEqual(
                [inference[key] for key in ("device", "priority", "status")], ["gpu:0", 3, "done"]
            )
            self.assertGreater(inference["device_ns"], 0)
        self.assertEqual(len(inferences), 2)
        self.assertEqual(frames("", self.env)[0]["device"], "cpu")

    def test_the_default_is_full_precision(self):
        values = np.float32([[[[2049, 0.5, -3]]]])
        result = self.compute(SQUARE, values, "--device=gpu:0")
        np.testing.assert_allclose(result, (values * 2) ** 2, rtol=1e-6)

    def test_the_share_is_told_and_none_is_an_error(self):
        words = (TOOL, "inspect", "--device=gpu:0")
        self.assertIn("runs 2 of 2 operators", run(*words, SQUARE, env=self.env).stdout)
        done = run(*words, MODELS / "ssd-tail.tflite", status=1, env=self.env)
        self.assertIn("The GPU takes none", done.stderr)

    def test_a_graph_whose_outputs_it_would_spoil_is_refused_at_load(self):
        words = (TOOL, "inspect", "--device=gpu:0", MODELS / "passthrough.tflite")
        self.assertIn("cannot run on the GPU", run(*words, status=1, env=self.env).stderr)

    def test_a_missing_library_names_the_package(self):
        self.env["GST_TPU_LITERT_LIBRARY"] = shutil.copy(
            BUILD / "ext/litert/libLiteRt.so", self.folder
        )
        done = run(TOOL, "inspect", SQUARE, "--device=gpu:0", status=1, env=self.env)
        self.assertIn("gst-tpu-backend-litert", done.stderr)

    @unittest.skipUnless(SHARED.is_dir(), "../shared/zoo is absent")
    def test_a_real_quantised_model_agrees_with_the_cpu(self):
        model = SHARED / "zoo/models/vww_96_int8.tflite"
        # Blocks of colour give scores that vary, as noise does not.
        blocks = np.random.default_rng(1).integers(-128, 128, (6, 6, 6, 3), np.int8)
        values = blocks.repeat(16, 1).repeat(16, 2)
        cpu = self.compute(model, values).astype(int)
        self.assertGreater(np.ptp(cpu[:, 0]), 16)
        # A busy machine may pass LiteRT's limit. The shaders that were compiled stay in the cache.
        for _ in range(3):
            with contextlib.suppress(AssertionError):
                gpu = self.compute(model, values, "--device=gpu:0")
                break
        else:
            gpu = self.compute(model, values, "--device=gpu:0")
        np.testing.assert_allclose(gpu, cpu, atol=8)


main()

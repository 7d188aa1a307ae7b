# SPDX-License-Identifier: LGPL-2.1-or-later
"""tpuinfer against the real Triton server."""

import json
import signal
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "triton"))

import onnx
import triton_server
from fed_pipeline import PATIENCE, Pipeline
from tpu_test import DETECTOR, MODELS, SHARED, TOOL, lines_of, main, run
from triton_server import Triton, add_model, layer

YOLOX = SHARED / "zoo/models/yolox_nano.onnx"
PICTURE = SHARED / "zoo/images/bus.png"
BALL = "videotestsrc pattern=ball num-buffers=12 ! video/x-raw,width=160,height=120"
TYPES = {onnx.TensorProto.FLOAT: "FP32", onnx.TensorProto.UINT8: "UINT8"}
BATCHING = """max_batch_size: 2
dynamic_batching {
  priority_levels: 2
  default_priority_level: 1
  default_queue_policy { allow_timeout_override: true default_timeout_microseconds: 600000000 }
}
"""


def config_of(path):
    graph = onnx.load(path).graph
    return "".join(
        layer(side, value.name, TYPES[kind.elem_type], *(d.dim_value for d in kind.shape.dim))
        for side, values in (("input", graph.input), ("output", graph.output))
        for value in values
        for kind in [value.type.tensor_type]
    )


def wait_for(path):
    end = time.monotonic() + PATIENCE
    while not path.exists():
        assert time.monotonic() < end, path
        time.sleep(0.01)


def found_in(line):
    return line.get("objects", []), line.get("classes", [])


class RealServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        colour = layer("input", "image", "FP32", 3, 32, 32) + layer("output", "means", "FP32", 3)
        cls.folders = [
            add_model(
                folder / name, "colour-batch", BATCHING + colour, MODELS / "colour-batch.onnx"
            )
            for name in "ab"
        ]
        add_model(folder / "a", DETECTOR.stem, config_of(DETECTOR), DETECTOR)
        if YOLOX.exists():
            add_model(folder / "a", YOLOX.stem, config_of(YOLOX), YOLOX)
        cls.servers = [Triton(folder / name) for name in "ab"]
        for server in cls.servers:
            cls.addClassCleanup(server.kill)
        for server in cls.servers:
            server.wait_until_ready()
        cls.origin = f"kserve://{cls.servers[0].address}"

    def pipeline(self, *properties, **settings):
        pipeline = Pipeline(*properties, "preprocess=unit", side=32, **settings)
        self.addCleanup(pipeline.close)
        return pipeline

    def hold(self, index):
        """Returns the file that makes that server's runs wait, and the one that says that one does."""
        hold, held = self.folders[index] / "hold", self.folders[index] / "held"
        held.unlink(missing_ok=True)
        hold.touch()
        self.addCleanup(hold.unlink, missing_ok=True)
        return hold, held

    def assert_same_as_local(self, source, file, *properties, suffix=""):
        local, remote = (
            lines_of(
                run(
                    *("gst-launch-1.0", "-q", *source.split(), "!", "tpuinfer", f"model={model}"),
                    *(*own, *properties, "!", "tpumeta", "location=-", "!", "fakesink"),
                ).stdout
            )
            for model, *own in (
                (file, "backend=onnxruntime", "input-size=model"),
                (f"{self.origin}/{file.stem}{suffix}",),
            )
        )
        self.assertTrue(any(any(found_in(line)) for line in local))
        self.assertEqual([found_in(line) for line in remote], [found_in(line) for line in local])
        for line in remote:
            (inference,) = line["inferences"]
            self.assertEqual(inference["status"], "done")
            self.assertEqual(inference["device"], f"kserve:{self.servers[0].address}")
            self.assertLess(inference["created"], inference["submitted"])
            self.assertLess(0, inference["device_ns"])

    def test_a_detector_gives_the_local_results(self):
        self.assert_same_as_local(BALL, DETECTOR, suffix="/versions/1")

    def test_batches_keep_to_the_servers_limit_and_give_the_local_results(self):
        self.assert_same_as_local(
            BALL, MODELS / "colour-batch.onnx", "batch-size=5", "preprocess=unit"
        )

    def test_a_real_model_gives_the_local_results(self):
        if not YOLOX.exists():
            self.skipTest("../shared/zoo is absent")
        source = f"filesrc location={PICTURE} ! pngdec"
        self.assert_same_as_local(source, YOLOX, f"labels={SHARED}/zoo/labels/coco80.names")

    def test_inspect_shows_the_servers_layers(self):
        shown = json.loads(run(TOOL, "inspect", "--json", f"{self.origin}/bright-box").stdout)
        local = json.loads(run(TOOL, "inspect", "--json", DETECTOR).stdout)
        self.assertEqual((shown["inputs"], shown["outputs"]), (local["inputs"], local["outputs"]))

    def test_an_unknown_model_or_version_is_an_error(self):
        # What follows a "?" may be a secret, and is left out of messages.
        for path, shown in (("no such?model#", "no such"), ("bright-box/versions/2", "bright-box")):
            with self.subTest(path):
                pipeline = self.pipeline(f"model={self.origin}/{path}")
                # Without an end of stream, gst-launch may miss an error that comes early.
                pipeline.process.stdin.close()
                self.assertNotEqual(pipeline.process.wait(PATIENCE), 0)
                self.assertIn("The model is unknown there", pipeline.output())
                self.assertIn(f"'{shown}'", pipeline.output())

    def test_a_request_that_outlives_its_deadline_is_dropped_without_blame(self):
        model = f"model={self.origin}/colour-batch"
        blocker = self.pipeline(model, "instances=8")
        hurried = self.pipeline(model, "max-latency=200000000", flags=())
        blocker.step()
        hurried.step_until(status="done")
        hold, held = self.hold(0)
        # The batcher takes the next batch out of its queue ahead of time.
        blocker.feed(8)
        wait_for(held)
        for _ in range(4):
            self.assertEqual(hurried.step()[0]["status"], "skipped")
        hold.unlink()
        self.assertEqual({blocker.read()["status"] for _ in range(8)}, {"done"})
        after = [line for _ in range(3) for line in hurried.step_until(status="done")]
        statuses = [inference["status"] for line in after for inference in line["inferences"]]
        self.assertLess(statuses.count("late"), 4)
        self.assertNotIn("failed", statuses)
        self.assertNotIn("WARNING", hurried.finish())

    def test_a_kill_and_a_restart_lose_no_frame(self):
        survivor, victim = self.servers
        pipeline = self.pipeline(f"model=kserve://{victim.address},{survivor.address}/colour-batch")
        lines = pipeline.step_until(8, device=f"kserve:{victim.address}")

        hold, held = self.hold(1)
        pipeline.feed(8)
        while not held.exists():
            pipeline.feed()
            time.sleep(0.02)
        victim.kill()
        hold.unlink()
        lines += [pipeline.read() for _ in range(pipeline.n_fed - pipeline.n_read)]
        self.assertEqual(
            {line["device"] for line in pipeline.step(8)}, {f"kserve:{survivor.address}"}
        )

        victim.start()
        victim.wait_until_ready()
        lines += pipeline.step_until(8, device=f"kserve:{victim.address}")
        self.assertEqual({line["status"] for line in lines}, {"done"})

        local = self.pipeline(f"model={MODELS}/colour-batch.onnx").step(pipeline.n_fed)
        self.assertEqual(
            [found_in(line) for line in lines], [found_in(local[line["frame"]]) for line in lines]
        )
        pipeline.finish()

    def test_null_does_not_wait_for_a_frozen_server(self):
        pipeline = self.pipeline(f"model={self.origin}/colour-batch", "options=timeout=3600")
        pipeline.step()
        _, held = self.hold(0)
        pipeline.feed(8)
        wait_for(held)
        self.servers[0].process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.servers[0].process.send_signal, signal.SIGCONT)
        pipeline.finish(interrupt=True)


if __name__ == "__main__":
    if triton_server.is_installed():
        main()
    print("SKIPPED: Triton is not installed; scripts/setup --tests does that, given micromamba")

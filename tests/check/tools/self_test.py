# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu self-test, on the mock's devices and on mock servers."""

import hashlib
import json
import os
import sys
from pathlib import Path
from unittest import mock

sys.path.append(str(Path(__file__).resolve().parents[1] / "ext/kserve"))

from mock_server import Mock
from scratch import Scratch, tool
from tpu_test import BUILD, DETECTOR, MODELS, main

MODEL = "acme secret/m.mock"


def self_test(*words, status=0):
    return json.loads(tool("self-test", "--json", "--runs=4", *words, status=status).stdout)


def verdicts(report):
    return {
        device["id"]: [layer["verdict"] for layer in device.get("layers", [])]
        for device in report["devices"]
    }


class Case(Scratch):
    def setUp(self):
        super().setUp()
        folders = [str(BUILD / "tests/check/mock"), os.environ.get("GST_TPU_BACKEND_PATH", "")]
        self.enterContext(mock.patch.dict(os.environ, GST_TPU_BACKEND_PATH=":".join(folders)))
        Path(MODEL).parent.mkdir()
        Path(MODEL).write_text("MOCK")


class Devices(Case):
    def test_each_device_but_the_cpu_is_compared_with_it(self):
        report = self_test(MODEL, "--options=gain=1.005")
        self.assertEqual(verdicts(report), {"mock:0": ["agrees"], "mock:1": ["agrees"]})
        self.assertEqual(report["model"]["sha256"], hashlib.sha256(b"MOCK").hexdigest())
        self.assertGreater(report["reference"]["median_ns"], 0)
        self.assertGreater(report["devices"][0]["layers"][0]["largest_difference"], 0)
        for text in ("mock:1: Mock 1", "4 inferences", "times the CPU's speed", "2 of 2 passed"):
            self.assertIn(text, report["report"])
        self.assertTrue(report["passed"])

    def test_a_wrong_device_fails_and_the_others_are_still_tried(self):
        report = self_test(MODEL, "--options=mock:0/gain=0.8", status=1)
        self.assertEqual(verdicts(report), {"mock:0": ["differs"], "mock:1": ["agrees"]})
        self.assertIn("'scores' differ from the CPU's", report["devices"][0]["error"])
        self.assertIsNone(report["devices"][1]["error"])
        self.assertFalse(report["passed"])

    def test_every_run_is_judged(self):
        words = (MODEL, "--device=mock:1")
        self.assertFalse(self_test(*words, "--options=drift=0.0001")["devices"][0]["repeats"])
        report = self_test(*words, "--options=drift=0.005", "--runs=60", status=1)
        self.assertEqual(verdicts(report), {"mock:1": ["differs"]})

    def test_a_model_that_shows_nothing_is_not_said_to_agree(self):
        Path("boxes.mock").write_text("MOCK boxes")
        report = self_test("boxes.mock", "--device=mock:0")
        self.assertEqual(verdicts(report)["mock:0"], ["agrees", "agrees", "undecided"])

    def test_what_a_library_prints_stays_out_of_the_json(self):
        Path(MODEL).write_text("MOCK chatty")
        done = tool("self-test", "--json", "--runs=2", MODEL)
        self.assertTrue(json.loads(done.stdout)["passed"])
        self.assertIn("The mock has loaded.", done.stderr)

    def test_real_back_ends_agree_with_themselves_under_other_options(self):
        for model, options in (
            (DETECTOR, "optimisation=none"),
            (MODELS / "quantised-sum.tflite", "kernels=reference"),
        ):
            report = self_test(model, "--device=cpu", f"--options={options}")
            self.assertEqual(verdicts(report)["cpu"][0], "agrees")
            self.assertEqual(report["devices"][0]["options"], options)

    def test_what_cannot_be_tested_is_a_failure_with_its_cure(self):
        self.assertIn("No device but the CPU", tool("self-test", DETECTOR, status=1).stdout)
        self.assertIn("mock:0", self_test(MODEL, "--device=mock:7", status=1)["error"])
        self.assertIn("cannot read", self_test(MODEL, "--backend=litert", status=1)["error"])
        self.assertIn("--runs", self_test(MODEL, "--runs=1", status=2)["error"])
        report = self_test(MODEL, f"--reference={DETECTOR}", status=1)
        self.assertIn("Give --reference the file", report["devices"][0]["error"])

    def test_the_report_names_no_folder_and_no_unknown_options_value(self):
        Path(MODEL).write_bytes(DETECTOR.read_bytes()[:200])
        for model in (MODEL, Path(MODEL).resolve()):
            for form in ([], ["--json"]):
                done = tool("self-test", model, "--device=cpu", *form, status=1)
                self.assertIn("'.../m.mock'", done.stdout)
                self.assertNotRegex(done.stdout, f"acme|secret|{Path.cwd().name}")
                self.assertIn(str(model), done.stderr)
        Path(MODEL).write_text("MOCK")
        report = self_test(MODEL, "--options=key=hunter2,colour=red")
        self.assertEqual(report["devices"][0]["options"], "colour=red,key=***")
        self.assertNotIn("hunter2", json.dumps(report))


class Servers(Case):
    def serve(self, **settings):
        server = Mock(**settings).start()
        self.addCleanup(server.kill)
        return server.address

    def test_each_server_is_compared_with_the_file_and_none_is_named(self):
        Path("acme secret/token").write_text("hunter2")
        first, second = self.serve(token="hunter2"), self.serve(fault="broken")
        report = self_test(
            f"kserve://{first},{second}/m",
            f"--reference={MODEL}",
            f"--options=kserve:{first}/token-file=acme secret/token",
            status=1,
        )
        self.assertEqual(verdicts(report), {"kserve:server1": ["agrees"], "kserve:server2": []})
        self.assertIn("HTTP 500", report["devices"][1]["error"])
        self.assertNotRegex(json.dumps(report), r"127\.0\.0\.1|hunter2|acme")

    def test_a_cure_keeps_its_words(self):
        report = self_test(f"kserve://{self.serve()}/unversioned", status=1)
        self.assertIn("/versions/VERSION", report["devices"][0]["error"])

    def test_without_a_file_the_report_says_that_nothing_was_compared(self):
        report = self_test(f"kserve://{self.serve()}/m")
        self.assertIsNone(report["reference"])
        self.assertIn("passed, but was not compared", report["report"])
        self.assertEqual(verdicts(report), {"kserve:server1": []})


if __name__ == "__main__":
    main()

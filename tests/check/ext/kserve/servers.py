# SPDX-License-Identifier: LGPL-2.1-or-later
"""tpuinfer against mock servers: what it sends, secrets, and servers that come and go."""

import ssl
import tempfile
import unittest
from pathlib import Path

from fed_pipeline import PATIENCE, Pipeline
from mock_server import Mock
from tpu_test import MODELS, main, run

TOKEN = "s3cr3t.t0ken-Zq"
FALLBACK = f"fallback-model={MODELS}/colour.onnx"


def model_on(*mocks, name="m", scheme="kserve"):
    return f"model={scheme}://{','.join(mock.address for mock in mocks)}/{name}"


def devices_of(lines):
    return {line["device"].removeprefix("kserve:") for line in lines}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def idle_mock(self, **settings):
        mock = Mock(**settings)
        self.addCleanup(mock.kill)
        return mock

    def mock(self, **settings):
        return self.idle_mock(**settings).start()

    def pipeline(self, *properties, **settings):
        pipeline = Pipeline(*properties, **({"flags": ()} | settings))
        self.addCleanup(pipeline.close)
        return pipeline

    def assert_refused(self, properties, *texts, **settings):
        pipeline = self.pipeline(*properties, **settings)
        # gst-launch does not quit for an error that comes before its main loop runs. The end of the
        # stream waits for the load, and so ends it after the error.
        pipeline.process.stdin.close()
        self.assertNotEqual(pipeline.process.wait(PATIENCE), 0)
        for text in texts:
            self.assertIn(text, pipeline.output())
        return pipeline.output()

    def assert_right(self, lines):
        for line in lines:
            self.assertEqual(line["status"], "done")
            if line["frame"] % 256:
                self.assertAlmostEqual(line["classes"][0]["score"], line["frame"] % 256 / 255, 3)


class Requests(Case):
    def test_instances_are_in_flight_on_kept_connections(self):
        mock = self.mock()
        mock.gate.clear()
        pipeline = self.pipeline(model_on(mock), "decoder=none", "instances=6")
        pipeline.feed(8)
        ports = {mock.next_request().port for _ in range(6)}
        mock.gate.set()
        pipeline.feed(32)
        self.assertEqual({pipeline.read()["status"] for _ in range(40)}, {"done"})
        self.assertEqual(len(ports), 6)
        self.assertLessEqual({mock.next_request().port for _ in range(34)}, ports)

    def test_priority_and_deadline(self):
        mock = self.mock()
        binary = {"binary_data_output": True}
        for priority, levels, sent in ((0, 0, 1), (3, 0, 4), (3, 2, 2), (2**31 - 1, 0, 2**31 - 1)):
            mock.config["dynamic_batching"] = {"priority_levels": levels}
            self.pipeline(model_on(mock), "decoder=none", f"priority={priority}").step()
            self.assertEqual(mock.next_request().parameters, {"priority": sent} | binary)
        self.pipeline(model_on(mock), "decoder=none", f"max-latency={100 * 10**9}").step()
        self.assertTrue(40 * 10**6 < mock.next_request().parameters["timeout"] <= 100 * 10**6)

    def test_a_request_dropped_at_its_deadline_is_skipped(self):
        mock = self.mock(fault="expired")
        pipeline = self.pipeline(model_on(mock), "decoder=none", f"max-latency={100 * 10**9}")
        self.assertEqual(pipeline.step()[0]["status"], "skipped")
        self.assertNotIn("WARNING", pipeline.finish())

    def test_a_full_queue_at_a_low_priority_leaves_the_server_in_use(self):
        for refusal in ((503, {"error": "Exceeds maximum queue size"}), (429, b"")):
            mock = self.mock(refusal=refusal, input_shape=(1, 8, 8, 3))
            shared = (model_on(mock), "decoder=none", FALLBACK)
            pipeline = self.pipeline(*shared, "!", "tpuinfer", *shared, "priority=1")
            for _ in range(10):
                urgent, low = pipeline.step()[0]["inferences"]
                self.assertEqual(urgent["status"], "done")
                self.assertEqual(devices_of([urgent]), {mock.address})
                self.assertEqual(low["status"], "failed")
            self.assertEqual(mock.paths.count("/v2"), 1)
            mock.refusal = None
            self.assertEqual(pipeline.step()[0]["inferences"][1]["status"], "done")
            self.assertIn("no room", pipeline.finish())

    def test_what_a_server_does_not_implement_is_an_error_despite_a_fallback(self):
        model = model_on(self.mock(), name="unversioned/versions/1")
        self.assert_refused([model, FALLBACK], "HTTP 501", "leave that out")

    def test_a_name_stays_text(self):
        mock = self.mock()
        for typed, name, sent in (
            ("a b%3Fc=1%23é,&", "a b?c=1#é,&", "a%20b%3Fc%3D1%23%C3%A9%2C%26"),
            ("a b?c=1#é", "a b?c=1#é", "a%20b%3Fc%3D1%23%C3%A9"),
            ("..%2Fhealth/versions/2", "../health", "..%2Fhealth/versions/2"),
        ):
            (line,) = self.pipeline(model_on(mock, name=typed)).step()
            self.assertEqual(mock.paths[-1], f"/v2/models/{sent}/infer")
            self.assertEqual(line["model"], name)

    def test_ipv6(self):
        try:
            mock = self.mock(host="::1")
        except OSError:
            self.skipTest("there is no IPv6 loopback")
        self.assert_right(self.pipeline(model_on(mock)).step(3))

    def test_labels_and_quantisation_are_given_here(self):
        (self.folder / "labels.txt").write_text("red\ngreen\nblue\n")
        model = model_on(self.mock(datatype="UINT8"))
        options = "options=quantisation=scores:0.004:-50"
        line = self.pipeline(model, options, f"labels={self.folder}/labels.txt").step(11)[-1]
        self.assertAlmostEqual(line["classes"][0]["score"], (10 + 50) * 0.004, 3)
        self.assertEqual({c["label"] for c in line["classes"]}, {"red", "green", "blue"})
        self.assert_refused([model, "options=quantisation=score:1:0"], "'scores' UINT8 [-1,3]")

    def test_a_description_gives_what_the_server_leaves_free(self):
        mock, path = self.mock(input_shape=[-1, -1, -1, 3]), self.folder / "m.description"
        self.assert_refused([model_on(mock)], "description")
        path.write_text("[description]\nversion=1\n[input]\nwidth=16\nheight=4\n")
        self.assert_right(self.pipeline(model_on(mock), f"description={path}").step(2))
        self.assertEqual(mock.next_request().inputs[0]["shape"], [1, 4, 16, 3])

    def test_bytes_are_not_decoded_without_their_scale(self):
        properties = [model_on(self.mock(datatype="UINT8")), "decoder=embedding"]
        self.assert_refused(properties, "quantisation=scores:SCALE:ZERO-POINT")
        line = self.pipeline(*properties, "options=quantisation=scores:0.5:10").step()[0]
        self.assertLess(max(line["embedding"]), 0)

    def test_the_binary_extension_is_needed(self):
        model = model_on(self.mock(extensions=[]))
        self.assert_refused([model], "binary_tensor_data", "assume-binary=true")
        self.assert_right(self.pipeline(model, "options=assume-binary=true").step(2))

    def test_a_web_server_is_not_taken_for_one(self):
        self.assert_refused([model_on(self.mock(extensions=None))], "does not speak", "the port")


class Secrets(Case):
    def token_option(self, text=TOKEN):
        (self.folder / "token").write_text(text, newline="")
        return f"options=token-file={self.folder}/token"

    def certificate(self, name, subject):
        files = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        run(
            *("openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "ec"),
            *("-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"),
            *("-out", files[0], "-keyout", files[1]),
        )
        return files

    def test_a_token_file_as_users_save_it(self):
        model = model_on(self.mock(token=TOKEN))
        for text in (TOKEN, f"\ufeff{TOKEN}\r\n", f"\n  Bearer {TOKEN} \n\n"):
            self.assert_right(self.pipeline(model, self.token_option(text)).step(2))
        for text in ("", f"{TOKEN}\r\nHost: other"):
            said = self.assert_refused([model, self.token_option(text)], "token-file", "one line")
            self.assertNotIn(TOKEN, said)
        self.assert_refused([model], "It asks for a token", "token-file=")

    def test_the_token_is_never_shown(self):
        loud = {
            "flags": ("-v", "-m"),
            "env": {
                "GST_DEBUG": "tpu*:9,4",
                "G_MESSAGES_DEBUG": "all",
                "GST_DEBUG_DUMP_DOT_DIR": str(self.folder),
            },
        }
        mock = self.mock(token="another")
        said = self.assert_refused(
            [model_on(mock), self.token_option()], "It refuses the token", "[token]", **loud
        )
        mock.token, mock.fault = TOKEN, "broken"
        pipeline = self.pipeline(model_on(mock), "decoder=none", self.token_option(), **loud)
        self.assertEqual(pipeline.step()[0]["status"], "failed")
        mock.fault = None
        pipeline.step_until(status="done")
        said += pipeline.finish()
        self.assertIn("out of memory [2J, Bearer [token]", said)
        dumps = [file.read_text() for file in self.folder.glob("*.dot")]
        self.assertTrue(dumps)
        self.assertNotIn(TOKEN, "".join([said, *dumps]))

    def test_a_secret_in_the_address_is_never_shown(self):
        env = {"GST_DEBUG": "tpu*:9", "GST_DEBUG_DUMP_DOT_DIR": str(self.folder)}
        host = self.mock(fault="echo").address
        for address in (
            f"kserve://me:hunter2@{host}/m",
            f"kserve://me:1/hunter2#@{host}/m",
            f"kserve://{host}/m?key=hunter2",
            f"kserve://{host}/m/versions/1;hunter2=",
            f"https://me:hunter2@{host}/m.onnx",
        ):
            said = self.assert_refused([f"model={address}"], "ERROR", flags=("-v", "-m"), env=env)
            dumps = [file.read_text() for file in self.folder.glob("*.dot")]
            self.assertIn("model=", "".join(dumps))
            self.assertNotIn("hunter", "".join([said, *dumps]))

    def test_a_token_goes_unencrypted_to_loopback_alone(self):
        mock = self.mock(token=TOKEN)
        self.assert_right(
            self.pipeline(f"model=kserve://localhost:{mock.port}/m", self.token_option()).step()
        )
        # This short form is not taken for loopback, though it leads to the mock.
        model, count = f"model=kserve://127.1:{mock.port}/m", len(mock.connections)
        self.assert_refused([model, self.token_option()], "unencrypted", "allow-plain-token")
        self.assertEqual(len(mock.connections), count)
        options = self.token_option() + ",allow-plain-token=true"
        self.assert_right(self.pipeline(model, options).step())

    def test_a_renewed_token_is_picked_up(self):
        mock = self.mock(token=TOKEN)
        pipeline = self.pipeline(model_on(mock), self.token_option())
        self.assert_right(pipeline.step())
        self.token_option("in-time")
        mock.token = "in-time"
        self.assert_right(pipeline.step(8))
        mock.token = "renewed"
        self.assertEqual(pipeline.step()[0]["status"], "failed")
        self.token_option("renewed")
        pipeline.step_until(status="done")

    def test_nothing_goes_to_a_redirect_or_a_proxy(self):
        other, mock = self.mock(), self.mock()
        env = {name: f"http://{other.address}" for name in ("http_proxy", "all_proxy")}
        env |= {"no_proxy": "", "NO_PROXY": ""}
        pipeline = self.pipeline(model_on(mock), self.token_option(), env=env)
        self.assert_right(pipeline.step(2))
        mock.redirect = f"http://{other.address}"
        self.assertEqual(pipeline.step()[0]["status"], "failed")
        self.assert_refused([model_on(mock), self.token_option()], "redirect")
        self.assertEqual(other.connections, [])

    def test_a_token_can_be_for_one_server(self):
        guarded, other = self.mock(token=TOKEN), self.mock()
        option = self.token_option().replace("=", f"=kserve:{guarded.address}/", 1)
        self.assert_right(self.pipeline(model_on(guarded, other), option).step(2))
        self.assertEqual((guarded.tokens, other.tokens), ({f"Bearer {TOKEN}"}, {None}))

    def test_certificates_are_verified(self):
        right = self.certificate("right", "IP:127.0.0.1")
        misnamed = self.certificate("misnamed", "DNS:elsewhere.invalid")
        mock, impostor = self.mock(certificate=right), self.mock(certificate=misnamed)
        model, token = model_on(mock, scheme="kserves"), self.token_option()

        for properties in (
            [model, token],
            [model, f"{token},ca-file={misnamed[0]}"],
            [model, f"{token},ca-file={right[1]}"],
            [model_on(impostor, scheme="kserves"), f"{token},ca-file={misnamed[0]}"],
        ):
            self.assert_refused(properties, "certificate cannot be verified", "ca-file=")
        self.assertEqual(mock.tokens | impostor.tokens, set())
        self.assert_refused([model_on(mock)], "kserves://")
        self.assert_refused([model_on(mock), f"options=ca-file={right[0]}"], "not encrypted")
        self.assert_refused([model, f"options=ca-file={self.folder}/no"], "Cannot read the ca-file")

        pipeline = self.pipeline(model, f"{token},ca-file={right[0]}")
        self.assert_right(pipeline.step(8))
        self.assertEqual(mock.tokens, {f"Bearer {TOKEN}"})
        self.assertIsInstance(mock.connections[-1], ssl.SSLSocket)
        mock.kill()
        self.assertEqual({line["status"] for line in pipeline.step(8)}, {"failed"})
        pipeline.finish()


class ComingAndGoing(Case):
    def test_the_requests_of_a_dead_server_move(self):
        for batch in (1, 2):
            first, second = self.mock(), self.mock()
            first.gate.clear()
            pipeline = self.pipeline(model_on(first, second), "decoder=none", f"batch-size={batch}")
            pipeline.feed(12)
            first.next_request()
            first.kill()
            lines = [pipeline.read() for _ in range(12)]
            self.assertEqual({line["status"] for line in lines}, {"done"})
            self.assertEqual(devices_of(lines), {second.address})
            self.mock(port=first.port)
            pipeline.step_until(8, device=f"kserve:{first.address}")
            self.assertNotIn("WARNING", pipeline.finish())

    def test_a_server_that_errs_or_hangs_costs_no_frame(self):
        for fault in ("broken", "garbled", "silent"):
            bad, good = self.mock(fault=fault), self.mock()
            timeout = f"options=kserve:{bad.address}/timeout=0.3"
            lines = self.pipeline(model_on(bad, good), timeout).step(20)
            self.assert_right(lines)
            self.assertEqual(devices_of(lines), {good.address})
            bad.next_request()

    def test_a_server_that_is_ready_and_keeps_hanging_stays_out_for_longer(self):
        bad, good = self.mock(fault="silent"), self.mock()
        timeout = f"options=kserve:{bad.address}/timeout=0.2"
        pipeline = self.pipeline(model_on(bad, good), timeout, env={"GST_DEBUG": "tpu*:4"})
        while f"{bad.address} keeps failing" not in pipeline.output():
            self.assert_right(pipeline.step(4))
        self.assertEqual(pipeline.output().count("does not answer in time"), 2)
        bad.fault = None
        pipeline.step_until(8, device=f"kserve:{bad.address}")

    def test_a_busy_server_is_passed_over(self):
        busy = self.mock()
        free = self.mock(requests=busy.requests)
        busy.gate.clear()
        pipeline = self.pipeline(model_on(busy, free), "decoder=none", "instances=8")
        for _ in range(16):
            pipeline.feed()
            busy.next_request()
        busy.gate.set()
        devices = [pipeline.read()["device"] for _ in range(16)]
        self.assertIn(devices.count(f"kserve:{busy.address}"), range(1, 7))

    def test_with_no_server_frames_fail_until_one_is_back(self):
        mock = self.mock()
        pipeline = self.pipeline(model_on(mock))
        self.assert_right(pipeline.step(2))
        mock.kill()
        self.assertEqual({line["status"] for line in pipeline.step(20)}, {"failed"})
        self.mock(port=mock.port)
        self.assert_right(pipeline.step_until(status="done")[-1:])
        self.assertEqual(pipeline.finish().count("Connection refused"), 1)

    def test_one_server_is_enough_at_the_start(self):
        down, up = self.idle_mock(), self.mock()
        self.assert_refused([model_on(down)], down.address, "Connection refused")
        pipeline = self.pipeline(model_on(down, up))
        self.assert_right(pipeline.step(4))
        down.start()
        pipeline.step_until(8, device=f"kserve:{down.address}")

    def test_the_fallback_stands_in_from_the_start_and_later(self):
        mock = self.idle_mock()
        pipeline = self.pipeline(model_on(mock), FALLBACK)
        self.assertEqual(devices_of(pipeline.step(2)), {"cpu"})
        mock.start()
        lines = pipeline.step_until(model="m")
        self.assertEqual({line["status"] for line in lines}, {"done"})
        self.assert_right(lines[-1:])
        mock.kill()
        pipeline.step()
        self.assertEqual({(i["device"], i["status"]) for i in pipeline.step(4)}, {("cpu", "done")})
        self.mock(port=mock.port)
        pipeline.step_until(model="m")
        self.assertEqual(pipeline.finish().count("Meanwhile the fallback-model"), 2)

    def test_a_server_that_hangs_as_it_arrives_holds_up_nothing(self):
        mock = self.idle_mock(fault="silent")
        pipeline = self.pipeline(model_on(mock), FALLBACK, "options=timeout=3600")
        pipeline.step()
        mock.start()
        while mock.requests.empty():
            pipeline.step()
        self.assertEqual(devices_of(pipeline.step(3)), {"cpu"})
        pipeline.finish(interrupt=True)

    def test_a_failed_trial_run_is_not_guessed_around(self):
        self.assert_refused([model_on(self.mock(fault="broken"))], "out of memory")

    def test_a_wrong_name_is_an_error_despite_a_fallback(self):
        self.assert_refused([model_on(self.mock(), name="unknown"), FALLBACK], "model is unknown")

    def test_another_model_is_never_taken_for_the_same(self):
        mock = self.mock()
        self.assert_refused([model_on(mock, self.mock(n_classes=4))], "another model", "[-1,4]")
        pipeline = self.pipeline(model_on(mock), env={"GST_DEBUG": "tpu*:4"})
        self.assert_right(pipeline.step(2))
        mock.kill()
        changed = self.mock(port=mock.port, n_classes=4)
        while "another model" not in pipeline.output():
            self.assertEqual(pipeline.step()[0]["status"], "failed")
        changed.n_classes = 3
        self.assert_right(pipeline.step_until(status="done")[-1:])

    def test_null_does_not_wait_for_a_server_that_is_being_asked(self):
        mock = self.idle_mock(fault="mute")
        pipeline = self.pipeline(model_on(mock), FALLBACK)
        pipeline.step()
        mock.start()
        while not mock.paths:
            pipeline.step()
        pipeline.finish(interrupt=True)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""The help of gst-tpu, and its commands that report: inspect and bench."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from scratch import Scratch, ball, launch, tool
from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, TOOL, lines_of, main, run

OPTION = r"--[a-z][a-z-]*"


def complete(*words):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gst_tpu; echo ${COMPREPLY[*]}'
    )
    return set(
        run(
            "bash", "-c", script, SOURCE / "tools/gst-tpu/gst-tpu.bash", TOOL, *words
        ).stdout.split()
    )


def inspect(*words):
    return json.loads(tool("inspect", "--json", *words).stdout)


def bench(*words):
    return json.loads(tool("bench", "--json", "--runs=8", *words).stdout)


def facts(report, key):
    return {name: setting[key] for name, setting in report["settings"].items()}


class Help(Scratch):
    def test_the_help_the_man_page_and_the_completion_agree(self):
        listed = tool("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listed.splitlines()]
        page = (SOURCE / "tools/gst-tpu/gst-tpu.1").read_text().replace("\\-", "-")
        body, shared = page.split(".SH COMMANDS")[1].split(".SH")[:2]
        sections = {part.split()[0].strip('"'): part for part in body.split(".SS ")[1:]}
        self.assertEqual(list(sections), commands)
        self.assertEqual(complete(""), {*commands, "--help", "--version"})
        for command in commands:
            text, examples = tool(command, "--help").stdout.split("Examples:\n")
            options = set(re.findall(rf"^  (?:-., |    )({OPTION})", text, re.MULTILINE))
            own, _, also = sections[command].partition(".PP\nAlso")
            described = set(re.findall(rf"\.TP\n.*?({OPTION})", own))
            referred = set(re.findall(OPTION, also))
            self.assertEqual(described | referred | {"--json", "--help"}, options, command)
            self.assertLessEqual(referred, set(re.findall(OPTION, shared)))
            self.assertEqual(complete(command, "-"), options)
            self.assertIn(f"gst-tpu {command}", examples)
            self.assertLessEqual(set(re.findall(OPTION, examples)), options)

    def test_values_are_completed(self):
        self.assertEqual(complete("run", "--format", "=", "n"), {"npy"})
        self.assertIn("cpu", complete("bench", "--device", ""))
        self.assertEqual(complete("run", "mod"), set())

    def test_a_failure_is_json_too(self):
        for command in ("inspect", "bench", "run", "self-test"):
            done = tool(command, "--json", "absent.onnx", status=1)
            self.assertIn("absent.onnx", json.loads(done.stdout)["error"])

    def test_a_wrong_command_line_is_json_too(self):
        for words in (["devices", "x"], ["run", "--jsn"], ["keygen"], ["verify", "m"], ["seal"]):
            self.assertIn("error", json.loads(tool(*words, "--json", status=2).stdout))

    def test_a_decimal_comma_changes_nothing(self):
        # German numbers alone, which are quick to compile; the other parts cost a warning each.
        Path("source").write_text('LC_NUMERIC\ncopy "de_DE"\nEND LC_NUMERIC\n')
        subprocess.run(["localedef", "--force", "--quiet", "-i", "source", "./comma"], check=False)
        comma = {**os.environ, "LOCPATH": os.getcwd(), "LC_ALL": "comma"}
        self.assertEqual(run("locale", "decimal_point", env=comma).stdout, ",\n")
        launch(f"{ball(1)} ! jpegenc ! filesink location=p.jpg")
        Path("x").write_bytes(b"\1\2\3\4")
        quantised = MODELS / "quantised-sum.tflite"
        tensors = ("run", quantised, "--input=x=x", "--state=sum:h", "--checkpoint-interval=0.5")
        for words in (
            ("inspect", quantised),
            ("inspect", quantised, "--json"),
            (*tensors, "--dequantize"),
        ):
            self.assertEqual(run(TOOL, *words, env=comma).stdout, tool(*words).stdout)
        words = ("run", MODELS / "colour.onnx", "p.jpg", "--threshold=0.01", "--std=25.5")
        words += ("--decoder=classification",)
        ours, theirs = (json.loads(run(TOOL, *words, env=env).stdout) for env in (None, comma))
        self.assertEqual(ours["classes"], theirs["classes"])
        table = run(TOOL, "bench", DETECTOR, "--duration=0.001", env=comma).stdout
        self.assertRegex(table, r"Load: \d+\.\d ms")

    def test_names_stay_text(self):
        odd = '\033[2J\x1f"%s'
        model = os.fsdecode(odd.encode() + b"\xff.onnx")
        Path(model).write_bytes(
            (MODELS / "colour.onnx").read_bytes().replace(b"means", b"\033[2J\x1f")
        )
        Path("names").write_text("%s\n<b>%n\n\\\n")
        Path("x").write_bytes(bytes(4 * 3 * 32 * 32))
        tool("keygen", "-W")
        for words in (
            ["inspect", "--labels=names"],
            ["bench", "--runs=1"],
            ["run", "--input=x", "--output-dir=out"],
            ["sign", "-t", odd],
            ["verify", "--trusted-key=gst-tpu.pub"],
        ):
            text = subprocess.run([TOOL, *words, model], capture_output=True, check=True).stdout
            self.assertIn(b"[2J", text)
            self.assertNotRegex(text, b"[\033\x1f]")
            self.assertIn("\\u001b[2J\\u001f", tool(*words, model, "--json").stdout)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [TOOL, "--version"], stdout=full, stderr=subprocess.PIPE, check=False
            )
        self.assertEqual(done.returncode, 1)

    def test_every_command_that_loads_a_model_verifies_it(self):
        shutil.copy(DETECTOR, "m.onnx")
        tool("keygen", "--no-password")
        key = "--trusted-key=gst-tpu.pub"
        for words in (["inspect"], ["bench"], ["run"], ["run", "x.png"], ["self-test"]):
            self.assertIn("minisig", tool(words[0], "m.onnx", *words[1:], key, status=1).stderr)
        tool("sign", "m.onnx")
        self.assertIn("trusted-key=gst-tpu.pub", inspect("m.onnx", key)["pipeline"])
        self.assertIsNone(bench("m.onnx", key)["load_ns"]["cached"])
        Path("m.description").write_text("[description]\nversion=1\n")
        self.assertIn("m.description", tool("inspect", "m.onnx", key, status=1).stderr)


class Inspect(Scratch):
    def test_what_is_not_installed_is_named(self):
        def refusal(model):
            env = os.environ | {"LD_LIBRARY_PATH": os.getcwd()}
            return run(TOOL, "inspect", model, status=1, env=env).stderr

        shutil.copy(BUILD / "lib/libgstreamer-tpu-1.0.so.0", ".")
        self.assertIn("no back end is installed", refusal(DETECTOR))
        said = refusal("kserve://127.0.0.1:1/m")
        self.assertIn("No installed back end reads the address 'kserve://127.0.0.1:1/", said)
        self.assertIn("install the back end that `gst-tpu devices` says is missing", said)

    def test_each_fact_says_where_it_came_from(self):
        Path("d").write_text("[description]\nversion=1\n[input]\nstd=1,2,3\nfit=auto\n")
        Path("names").write_text("red\ngreen\nblue\n")
        report = inspect(MODELS / "colour.onnx", "--description=d", "--labels=names")
        wanted = {"width": "file", "std": "description", "fit": "assumed", "labels": "option"}
        self.assertLessEqual(wanted.items(), facts(report, "origin").items())
        self.assertEqual(facts(report, "value")["std"], "1,2,3")
        self.assertRegex(
            tool("inspect", MODELS / "colour.onnx").stdout, r"fit +stretch +\(assumed\)"
        )

    def test_the_printed_line_runs_whatever_the_names(self):
        for source, name in [
            ("bright-box", 'it\'s a "m" ! $x,\\.onnx'),
            ("identity", "a=b,c.onnx"),
        ]:
            shutil.copy(MODELS / f"{source}.onnx", name)
            lines = lines_of(run("sh", "-c", inspect(name)["pipeline"]).stdout)
            self.assertEqual([line["inferences"][0]["status"] for line in lines], ["done"] * 10)
        report = inspect(MODELS / "recurrent.onnx")
        self.assertIsNone(report["pipeline"])
        self.assertIn("h:0=input1.npy", shlex.split(report["command"]))

    def test_plain_pixels_stay_plain_in_a_written_description(self):
        self.assertIn("\n#std=1\n", tool("inspect", DETECTOR, "--write-description=-").stdout)

    def test_a_description_is_written_though_its_labels_are_not_used(self):
        Path("names").write_text("red\ngreen\nblue\n")
        Path("d").write_text("[description]\nversion=1\n[output]\ndecoder=none\nlabels=names\n")
        words = ("inspect", MODELS / "colour.onnx", "--description=d", "--write-description=-")
        self.assertIn("\ndecoder=none\n", tool(*words).stdout)
        tool(*words, "--json", status=2)

    def test_a_written_description_changes_nothing_and_replaces_nothing(self):
        shutil.copy(MODELS / "colour.tflite", "m.tflite")
        Path("names").write_text("red\ngreen\nblue\n")
        before = inspect("--labels=names", "--write-description", "m.tflite")
        self.assertIn("\nlabels=names\n", Path(before["description"]).read_text())
        after = inspect("m.tflite")
        self.assertEqual(facts(after, "value"), facts(before, "value"))
        self.assertEqual(set(facts(after, "origin").values()), {"description"})
        self.assertEqual((after["labels"], after["notes"]), (before["labels"], []))
        self.assertIn("exists", tool("inspect", "m.tflite", "--write-description", status=1).stderr)
        self.assertIn(
            "#width=", tool("inspect", MODELS / "rows.onnx", "--write-description=-").stdout
        )


class Bench(Scratch):
    def test_every_combination_is_measured(self):
        report = bench(
            MODELS / "colour-batch.onnx", "--instances=1,2", "--batch-size=1,3", "--threads=1"
        )
        tried = [
            (r["instances"], r["threads"], r["batch_size"], r["runs"]) for r in report["results"]
        ]
        self.assertEqual(tried, [(1, 1, 1, 8), (1, 1, 3, 8), (2, 1, 1, 8), (2, 1, 3, 8)])
        self.assertGreater(min(report["load_ns"].values()), 0)
        for result in report["results"]:
            times = [
                result["latency_ns"][key] for key in ("min", "p50", "p90", "p95", "p99", "max")
            ]
            self.assertEqual(times, sorted(times))
            self.assertGreater(min(times[0], result["throughput"], result["device_ns"]), 0)

    def test_the_seed_fixes_the_inputs(self):
        digests = [bench(DETECTOR, f"--seed={seed}")["input_digest"] for seed in (1, 1, 2)]
        self.assertEqual([digest == digests[0] for digest in digests], [True, True, False])

    def test_a_sweep_recommends_the_best_that_it_measured(self):
        os.mkdir("tmp")
        words = (TOOL, "bench", MODELS / "colour-batch.tflite", "--sweep", "--runs=8", "--json")
        report = json.loads(run(*words, env={**os.environ, "TMPDIR": "tmp"}).stdout)
        found, best = report["results"], report["recommended"]
        self.assertEqual({result["batch_size"] for result in found}, {1, 4, 8})
        self.assertIn(best["throughput"], found)
        self.assertGreaterEqual(
            best["throughput"]["throughput"] * 1.051, max(r["throughput"] for r in found)
        )
        self.assertLessEqual(
            best["latency"]["latency_ns"]["p50"] / 1.051, min(r["latency_ns"]["p50"] for r in found)
        )
        self.assertEqual(os.listdir("tmp"), [])

    def test_a_sweep_goes_on_without_the_settings_that_fail(self):
        words = ("bench", MODELS / "false-batch.onnx", "--runs=2", "--threads=1", "--instances=1")
        done = tool(*words, "--sweep", "--json")
        self.assertEqual([r["batch_size"] for r in json.loads(done.stdout)["results"]], [1])
        self.assertIn("batch-size=4", done.stderr)
        tool(*words, "--batch-size=1,4", status=1)
        tool(*words, "--batch-size=4,8", "--sweep", status=1)

    def test_a_free_dimension_is_asked_for(self):
        self.assertIn("--shape", tool("bench", MODELS / "echo-free.onnx", status=2).stderr)
        bench(MODELS / "echo-free.onnx", "--shape=1x9")
        self.assertIn("1 to 64", tool("bench", DETECTOR, "--batch-size=0", status=2).stderr)


class Backend(Scratch):
    def test_each_command_that_loads_a_model_obeys_it(self):
        model = MODELS / "colour.onnx"
        launch(f"{ball(1)} ! jpegenc ! filesink location=ball.jpg")
        self.assertIn("backend=onnxruntime", tool("inspect", "--backend=onnxruntime", model).stdout)
        self.assertTrue(tool("run", "--backend=onnxruntime", model, "ball.jpg").stdout)
        for words in (["inspect", model], ["bench", model], ["run", model, "ball.jpg"]):
            with self.subTest(words[0]):
                self.assertIn("backend=", tool(*words, "--backend=litert", status=1).stderr)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run on tensors, held to NumPy."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
from scratch import Scratch, contents, tool
from tpu_test import LITERT_GREETING, MODELS, TOOL, lines_of, main

ECHO = MODELS / "echo-float32.onnx"
RECURRENT = MODELS / "recurrent.onnx"
QUANTISED = MODELS / "quantised-sum.tflite"
TO_NPY = ("--output-dir=out", "--format=npy")
STATE = ("--state=call:1:h:0", "--input=gain=gain.npy")
RNG = np.random.default_rng(8)


def save(path, array, version=None):
    with open(path, "wb") as file:
        np.lib.format.write_array(file, np.asanyarray(array), version)


def as_saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def noise(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


class Formats(Scratch):
    def test_every_type_order_and_version_comes_back_as_numpy_writes_it(self):
        types = ["float16", "float32", "float64", "bool"]
        types += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
        forms = [(end, order, (v, 0)) for end in "<>" for order in "CF" for v in (1, 2, 3)]
        for name in types:
            dtype = np.dtype(name)
            shape = (len(forms), 5, 2, 3)
            values = RNG.integers(0, 2 if name == "bool" else 256, (*shape, dtype.itemsize), "u1")
            values = values.view(dtype).reshape(shape)
            os.mkdir(name)
            for n, (end, order, version) in enumerate(forms):
                save(f"{name}/{n}.npy", values[n].astype(dtype.newbyteorder(end), order), version)
            tool("run", MODELS / f"echo-{name}.onnx", f"--input=x={name}", *TO_NPY)
            self.assertEqual(Path("out/y.npy").read_bytes(), as_saved(values.reshape(-1, 2, 3)))

    def test_a_fortran_feed_larger_than_the_block_that_reorders_it(self):
        values = RNG.integers(0, 256, (66, 512, 512), np.uint8)
        save("x.npy", np.asfortranarray(values))
        tool("run", MODELS / "echo-large.onnx", "--input=x.npy", "--output-dir=out")
        self.assertTrue(Path("out/y.bin").read_bytes() == values.tobytes())

    def test_the_shapes_that_mean_one_tensor_or_many(self):
        os.mkdir("in")
        shapes = [(1, 2, 3), (2, 3), (1, 1, 2, 3), (4, 2, 3), (4, 1, 2, 3), (1, 4, 2, 3)]
        parts = [noise(*shape) for shape in shapes]
        for n, part in enumerate(parts):
            save(f"in/{n}.npy", np.asfortranarray(part))
        tool("run", ECHO, "--input=in", "--output-dir=out")
        self.assertEqual(Path("out/y.bin").read_bytes(), b"".join(p.tobytes() for p in parts))
        for shape in [(1, 3, 2), (6,), (2, 2, 2, 3), (1, 4, 3), ()]:
            save("x.npy", np.zeros(shape, np.float32))
            said = tool("run", ECHO, "--input=x.npy", status=1).stderr
            self.assertIn(str(list(shape)).replace(" ", ""), said)
            self.assertIn("[1,2,3]", said)

    def test_floats_become_halves_as_in_numpy(self):
        halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
        edges = [np.inf, -np.inf, 65519.9, 65520, -1e9, -0.0, 1e-12]
        values = np.concatenate([edges, ((halves[:-1] + halves[1:]) / 2)[::37], halves[::41]])
        values = values[: len(values) // 6 * 6].reshape(-1, 2, 3)
        save("x.npy", values)
        tool("run", MODELS / "echo-float16.onnx", "--input=x.npy", *TO_NPY)
        with np.errstate(over="ignore"):
            self.assertEqual(np.load("out/y.npy").tobytes(), values.astype(np.float16).tobytes())

    def test_json_holds_every_value_exactly(self):
        values = noise(2, 2, 3)
        values[0, 0] = [np.nan, np.inf, -np.inf]
        save("x.npy", values)
        lines = lines_of(tool("run", ECHO, "--input=x.npy").stdout)
        tool("run", ECHO, "--input=x.npy", "--output-dir=out", "--format=json")
        tensors = json.loads(Path("out/y.json").read_text())["tensors"]
        self.assertEqual([line["outputs"]["y"] for line in lines], tensors)
        self.assertEqual([line["step"] for line in lines], [0, 1])
        got = np.array([[float(v) for v in tensor["data"]] for tensor in tensors], np.float32)
        np.testing.assert_array_equal(got.reshape(values.shape), values)

    def test_integers_change_type_only_if_they_fit(self):
        values = np.array([[[2**63 - 1, 2**53 + 1, 0], [1, 2, 3]]], np.uint64)
        save("x.npy", values)
        (line,) = lines_of(tool("run", MODELS / "echo-int64.onnx", "--input=x.npy").stdout)
        self.assertEqual(line["outputs"]["y"]["data"], values.ravel().tolist())
        for model, bad in [("uint8", -1), ("int8", 128), ("int32", 0.5), ("int64", 2.0**63)]:
            save("x.npy", np.full((1, 2, 3), bad))
            said = tool("run", MODELS / f"echo-{model}.onnx", "--input=x.npy", status=1).stderr
            self.assertIn("cannot hold", said)

    def test_bad_files_are_named_and_cost_no_earlier_output(self):
        good = as_saved(noise(2, 2, 3))
        Path("x.npy").write_bytes(good)
        tool("run", ECHO, "--input=x.npy", "--output-dir=out")
        before = contents("out")
        for name, content, cause in [
            ("cut.npy", good[:-1], "promises 48 bytes"),
            ("twice.npy", good * 2, "promises 48 bytes"),
            ("raw.npy", bytes(24), "does not start as"),
            ("objects.npy", as_saved(np.array([None])), "dtype is |O"),
            ("pixels.npy", as_saved(np.zeros((1, 2, 3), np.uint8)), "holds uint8"),
            ("none.npy", as_saved(noise(0, 2, 3)), "no tensor"),
            ("odd.bin", bytes(25), "multiple of 24"),
            ("empty.bin", b"", "empty"),
            ("many.npz", b"PK\3\4" * 6, "archive"),
        ]:
            Path(name).write_bytes(content)
            said = tool("run", ECHO, "--input", name, "--output-dir=out", status=1).stderr
            self.assertIn(name, said)
            self.assertIn(cause, said)
        self.assertEqual(contents("out"), before)


class Feeds(Scratch):
    def test_a_state_runs_through_a_folder_in_the_order_of_its_numbers(self):
        steps, state, wanted = noise(12, 4), noise(1, 4), []
        os.mkdir("steps")
        for n, step in enumerate(steps):
            step.tofile(f"steps/step{n}.bin")
        save("gain.npy", np.float32([2]))
        save("h.npy", state)
        for step in steps:
            state = state / 2 + step
            wanted.append(state[0] * 2)
        tool("run", RECURRENT, "--input=x=steps", "--input=h:0=h.npy", *STATE, *TO_NPY)
        np.testing.assert_array_equal(np.load("out/y.npy"), wanted)

    def test_floats_are_quantised_and_a_state_is_requantised(self):
        steps = np.float32([[1, -2, 0.74, 0.76], [0.25, 0.75, 3, -1], [2, 2, 2, 1e9]])
        sums = np.cumsum(np.clip(np.round(steps * 2) / 2, -62.5, 65), axis=0).clip(-27, 36.75)
        save("x.npy", steps.astype(np.float64))
        steps.tofile("x.f32")
        (np.round(steps * 2) - 3).clip(-128, 127).astype(np.int8).tofile("x.i8")
        for given in (["x=x.npy"], ["x=x.f32", "--quantize"], ["x=x.i8"]):
            done = tool(
                "run", QUANTISED, "--state=sum:h", *TO_NPY, "--dequantize", "--input", *given
            )
            np.testing.assert_array_equal(np.load("out/sum.npy"), sums)
            self.assertEqual(done.stderr.removeprefix(LITERT_GREETING), "")
        done = tool("run", QUANTISED, "--state=sum:h", *TO_NPY, "--input=x.npy", "--json")
        self.assertEqual(json.loads(done.stdout)["outputs"][0]["zero_point"], -20)
        self.assertEqual(np.load("out/sum.npy").tolist(), (sums * 4 - 20).tolist())

        noise(3, 4).tofile("x.f32")
        self.assertIn("--quantize", tool("run", QUANTISED, "--state=sum:h", "--input=x.f32").stderr)

    def test_a_free_first_dimension_is_split_only_for_pictures_or_on_request(self):
        values = noise(6, 2)
        save("x.npy", values)
        values.tofile("x.bin")
        for name in ("x.npy", "x.bin"):
            tool("run", MODELS / "running-sum.onnx", "--input", name, *TO_NPY)
            np.testing.assert_array_equal(np.load("out/y.npy"), values.cumsum(0))
        tool("run", MODELS / "running-sum.onnx", "--input=x.bin", "--shape=x=3,2", *TO_NPY)
        np.testing.assert_array_equal(np.load("out/y.npy"), values.reshape(2, 3, 2).cumsum(1))
        save("x.npy", noise(5, 3, 32, 32))
        done = tool(
            "run", MODELS / "colour-batch.onnx", "--input=x.npy", "--ignore-outputs", "--json"
        )
        self.assertEqual(json.loads(done.stdout)["steps"], 5)

    def test_shapes_that_vary_need_json(self):
        os.mkdir("in")
        for n in (1, 2):
            save(f"in/{n}.npy", noise(1, n))
        words = ("run", MODELS / "echo-free.onnx", "--input=in", "--output-dir=out")
        self.assertIn("--format=json", tool(*words, "--format=npy", status=1).stderr)
        self.assertEqual(np.load("out/y.npy").shape, (1, 1))
        tool(*words, "--format=json")
        tensors = json.loads(Path("out/y.json").read_text())["tensors"]
        self.assertEqual([tensor["shape"] for tensor in tensors], [[1, 1], [1, 2]])

    def test_a_pipe_gets_each_answer_before_its_next_tensor(self):
        words = [TOOL, "run", ECHO, "--input=-"]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            for n in range(3):
                process.stdin.write(np.full(6, n, np.float32).tobytes())
                process.stdin.flush()
                self.assertEqual(
                    json.loads(process.stdout.readline())["outputs"]["y"]["data"][0], n
                )
        self.assertEqual(process.returncode, 0)

        values = noise(7, 2, 3)
        for data, status in [
            (values.tobytes(), 0),
            (as_saved(values), 0),
            (values.tobytes() + b"?", 1),
        ]:
            done = subprocess.run([*words, *TO_NPY], input=data, capture_output=True, check=False)
            self.assertEqual(done.returncode, status)
            np.testing.assert_array_equal(np.load("out/y.npy"), values)
            os.remove("out/y.npy")

    def test_memory_does_not_grow_with_the_feed(self):
        peaks = []
        for steps in (40, 400):
            with open("x.bin", "wb") as sparse:
                sparse.truncate(steps * 512 * 512)
            words = [TOOL, "run", MODELS / "echo-large.onnx", "--input=x.bin", "--ignore-outputs"]
            child = os.posix_spawn(TOOL, [*words, "--instances=1"], os.environ)
            _, status, usage = os.wait4(child, 0)
            self.assertEqual(status, 0)
            peaks.append(usage.ru_maxrss)
        # In KiB. The longer feed has 90 MiB more.
        self.assertLess(peaks[1] - peaks[0], 10 << 10)

    def test_what_is_missing_or_wrong_is_named_before_anything_is_written(self):
        save("x.npy", noise(3, 4))
        save("gain.npy", noise(2, 1))
        os.mkdir("empty")
        for words, status, causes in [
            ([], 2, ["'x'", "'h:0'", "'gain'"]),
            (["--input=x=x.npy"], 2, ["for: 'h:0' float32 [1,4], 'gain'"]),
            (["--input=z=x.npy"], 2, ["z=x.npy", "'gain'"]),
            (["--input=x=x.npy"] * 2, 2, ["twice"]),
            (["--state=y:nothing"], 2, ["'call:1'"]),
            (["--state=y:gain"], 2, ["one size"]),
            (["--shape=x=2,4"], 2, ["[1,4]"]),
            (["--format=csv"], 2, ["npy"]),
            (["--threshold=0.5"], 2, ["MEDIA"]),
            (["--input=x=x.npy", *STATE], 1, ["has 3 tensors", "'gain' has 2"]),
            (["--input=x=absent.npy", *STATE], 1, ["absent.npy"]),
            (["--input=x=empty", *STATE], 1, ["'empty' has no file"]),
            (["--input=x=x.npy", "--input=h:0=x.npy", *STATE], 1, ["exactly one tensor"]),
        ]:
            said = tool("run", RECURRENT, "--output-dir=out", *words, status=status).stderr
            for cause in causes:
                self.assertIn(cause, said)
        self.assertFalse(Path("out").exists())

    def test_a_pipe_cannot_be_resumed_or_end_before_the_other_feeds(self):
        save("gain.npy", noise(3, 1))
        command = [TOOL, "run", RECURRENT, "--input=x=-", *STATE, "--output-dir=out"]
        for words, steps, cause in [
            (["--checkpoint=c"], 3, "cannot be read twice"),
            ([], 2, "'x' does not have as many tensors as it should: 2 were run"),
            ([], 4, "'gain' does not have as many tensors as it should: 3 were run"),
        ]:
            fed = noise(steps, 4).tobytes()
            done = subprocess.run(command + words, input=fed, capture_output=True, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr.decode())

    def test_layer_names_stay_in_the_folder_and_apart(self):
        np.float32([0]).tofile("x.bin")
        words = ("--input=a=b=x.bin", "--output-dir=a/out", "--json")
        outputs = json.loads(tool("run", MODELS / "odd-names.onnx", *words).stdout)["outputs"]
        self.assertEqual([np.fromfile(o["file"], np.float32)[0] for o in outputs], list(range(7)))
        self.assertEqual({Path(o["file"]).parent for o in outputs}, {Path("a/out")})
        self.assertEqual(len({o["file"].lower() for o in outputs}), 7)
        self.assertEqual(outputs[3]["file"], "a/out/a_b.bin")
        self.assertEqual(len(contents(".")), 8)

    def test_no_input_is_overwritten_and_no_link_followed(self):
        os.mkdir("out")
        noise(2, 6).tofile("y.bin")
        Path("precious").write_text("kept")
        os.symlink("../precious", "out/y.bin")
        before = contents(".")
        words = ("run", ECHO, "--input=y.bin")
        self.assertIn("this run reads it", tool(*words, "--output-dir=.", status=1).stderr)
        self.assertIn("link", tool(*words, "--output-dir=out", status=1).stderr)
        self.assertEqual(contents("."), before)


if __name__ == "__main__":
    main()

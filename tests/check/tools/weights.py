# SPDX-License-Identifier: LGPL-2.1-or-later
"""ONNX models whose weights are in other files."""

import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tpu_test import TOOL, lines_of, main, run

WEIGHTS = np.arange(4, dtype=np.float32)
WEIGHT_BYTES = WEIGHTS.tobytes()
RUN = ("--input", "x=x.npy")


def save(path, location="w.data", **place):
    """y = x + w + c, with w an initializer and c a Constant node, both from one file."""

    def external(name):
        tensor = numpy_helper.from_array(WEIGHTS, name)
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": location, **place}.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor

    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4]) for name in "xy")
    nodes = [
        helper.make_node("Constant", [], ["c"], value=external("c")),
        helper.make_node("Sum", ["x", "w", "c"], ["y"]),
    ]
    graph = helper.make_graph(nodes, "g", [x], [y], [external("w")])
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
    write(path, model.SerializeToString())


def write(path, content=WEIGHT_BYTES):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


class Weights(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        np.save("x.npy", np.ones(4, np.float32))

    def assert_runs(self, model, *options, weights=WEIGHTS):
        (step,) = lines_of(run(TOOL, "run", model, *RUN, *options).stdout)
        self.assertEqual(step["outputs"]["y"]["data"], list(1 + 2 * weights))

    def assert_refused(self, cause, model, *options):
        self.assertIn(cause, run(TOOL, "run", model, *RUN, *options, status=1).stderr)

    def test_beside_the_model_or_in_a_subfolder(self):
        save("a/m.onnx")
        write("a/w.data")
        self.assert_runs("a/m.onnx")
        save("b/m.onnx", "deep/er/w", offset=3, length=16)
        write("b/deep/er/w", b"abc" + WEIGHTS.tobytes() + b"tail")
        self.assert_runs("b")

    def test_a_cache_does_not_keep_old_weights(self):
        save("m.onnx")
        for weights in (WEIGHTS, WEIGHTS + 5):
            write("w.data", weights.tobytes())
            self.assert_runs("m.onnx", "--cache-dir", "cache", weights=weights)

    def test_a_checkpoint_is_not_resumed_with_other_weights(self):
        options = ("--checkpoint", "mark", "--output-dir", "out")
        save("m.onnx")
        write("w.data")
        run(TOOL, "run", "m.onnx", *RUN, *options)
        write("w.data", (WEIGHTS + 5).tobytes())
        self.assert_refused("model", "m.onnx", *options)

    def test_links_as_hugging_face_makes_them_and_a_link_to_a_model(self):
        save("blobs/1")
        write("blobs/2")
        Path("snapshots/main").mkdir(parents=True)
        Path("snapshots/main/model.onnx").symlink_to("../../blobs/1")
        Path("snapshots/main/w.data").symlink_to("../../blobs/2")
        self.assert_runs("snapshots/main")
        save("v2/m.onnx")
        write("v2/w.data")
        Path("current.onnx").symlink_to("v2/m.onnx")
        self.assert_runs("current.onnx")

    def test_nothing_outside_the_folder_is_read(self):
        write("a-other/w.data")
        Path("a").mkdir()
        Path("a/link").symlink_to("../a-other/w.data")
        Path("a/folder").symlink_to("../a-other")
        outside = Path("a-other/w.data").absolute()
        for location in ("../a-other/w.data", outside, "link", "folder/w.data", ""):
            save("a/m.onnx", location)
            self.assert_refused("not inside the model's folder", "a/m.onnx")

    def test_a_missing_or_short_file_is_named(self):
        save("m.onnx")
        self.assert_refused("'w.data', which is missing", "m.onnx")
        write("w.data")
        for place in ({"offset": 17}, {"length": 17}, {"offset": 8, "length": 2**64 - 1}):
            save("m.onnx", **place)
            self.assert_refused("within the 16 bytes of 'w.data'", "m.onnx")

    def test_they_are_signed_and_sealed_as_side_files_are(self):
        save("m.onnx", "sub/w.data")
        write("sub/w.data")
        trusted, sealed = ("--trusted-key", "gst-tpu.pub"), ("--key-file", "k")
        run(TOOL, "keygen", "-W")
        run(TOOL, "keygen", *sealed)
        run(TOOL, "sign", "m.onnx")
        self.assert_refused("w.data", "m.onnx", *trusted)
        run(TOOL, "sign", "--together", "m.onnx", "sub/w.data")
        self.assert_runs("m.onnx", *trusted)

        run(TOOL, "seal", *sealed, "m.onnx")
        self.assert_refused("not sealed", "m.onnx.sealed", *sealed)
        run(TOOL, "seal", *sealed, "sub/w.data")
        run(TOOL, "sign", "--together", "m.onnx.sealed", "sub/w.data.sealed")
        self.assert_runs("m.onnx.sealed", *sealed, *trusted)

        write("sub/w.data", (WEIGHTS + 1).tobytes())
        run(TOOL, "sign", "sub/w.data")
        self.assert_refused("another version", "m.onnx", *trusted)

        # A cache would hold sealed weights in the clear.
        Path("sub/w.data").unlink()
        self.assert_runs("m.onnx", *sealed, "--cache-dir", "cache")
        self.assertEqual(list(Path().glob("cache/*")), [])


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Input far past a limit is refused by a process that has little memory and CPU time to do it in."""

import resource
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from PIL import Image
from scratch import Scratch
from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, TOOL, main

sys.path.append(str(SOURCE / "tests/models"))
from onnx_graph import OnnxGraph

MEBIBYTE, GIBIBYTE = 1 << 20, 1 << 30
SITE = BUILD / "tools/gst-tpu-site/gst-tpu-site"

# Each call is far past a limit of the editor, or of a decoder of one's own.
APPLICATION = """
import sys, gi
gi.require_version("GIRepository", "2.0")
from gi.repository import GIRepository
GIRepository.Repository.prepend_search_path(sys.argv[1])
GIRepository.Repository.prepend_library_path(sys.argv[1])
gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import GLib, Gst, GstTpu

def repeat(call):
    try:
        while True:
            call()
    except GLib.Error as error:
        print(error.message, file=sys.stderr)

Gst.init(None)
words, numbers = "a" * 30_000_000, [0.0] * 200_000
for call in (
    lambda e: e.add_object("a", 0, 1, 0, 0, 9, 9),
    lambda e: e.add_class(0, "a", 0, 1),
    lambda e: e.add_text(0, "a", 1),
    lambda e: e.add_keypoint(0, "a", 1, 1, 1),
    lambda e: e.add_class(0, words, 0, 1),
    lambda e: e.add_text(0, words, 1),
    lambda e: e.set_embedding(0, numbers),
    lambda e: e.set_mask(0, bytes(3_000_000), 1, 0, 0, 9, 9),
):
    caps = Gst.Caps.from_string("video/x-raw,format=RGB,width=64,height=64")
    editor = GstTpu.Editor.new(Gst.Buffer.new(), caps, "app")
    editor.add_object("a", 0, 1, 0, 0, 9, 9)
    repeat(lambda: call(editor))
for call in (
    lambda d: d.add_box(0, 1, 0, 0, 9, 9),
    lambda d: d.add_text(d.add_box(0, 1, 0, 0, 9, 9), words[:60_000], 1),
    lambda d: d.add_keypoint(0, "a", 1, 1, 1),
    lambda d: d.add_text(0, "a", 1),
    lambda d: d.add_values(0, "a", numbers),
):
    line = "videotestsrc num-buffers=1 ! tpuinfer name=own model=m.onnx decoder=signal ! fakesink"
    pipeline = Gst.parse_launch(line)
    pipeline.get_by_name("own").connect(
        "decode", lambda _, d: (d.add_box(0, 1, 0, 0, 9, 9), repeat(lambda: call(d)), True)[-1]
    )
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_bus().poll(Gst.MessageType.EOS | Gst.MessageType.ERROR, Gst.CLOCK_TIME_NONE)
    pipeline.set_state(Gst.State.NULL)
"""


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def capped(*words):
    return subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, preexec_fn=cap, check=False
    )


def sparse(name, size):
    with open(name, "ab") as file:
        file.truncate(size)
    return name


def pipeline(source, *elements):
    return "gst-launch-1.0", "-q", *source.split(), "!", *elements, "!", "fakesink"


LOAD = pipeline("fakesrc num-buffers=0", "tpuinfer", "model=m.onnx")


def with_weights(name, locations, **place):
    """Writes the detector with one more constant from each of these files."""
    model = onnx.load("m.onnx")
    for number, location in enumerate(locations):
        tensor = model.graph.initializer.add(name=f"w{number}", data_type=onnx.TensorProto.UINT8)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": location, **place}.items():
            tensor.external_data.add(key=key, value=value)
    Path(name).write_bytes(model.SerializeToString())
    return name


def bmp_header(width, height):
    return b"BM" + struct.pack("<IIIIiiHH24x", 0, 0, 54, 40, width, height, 1, 24)


class Limits(Scratch):
    def setUp(self):
        super().setUp()
        shutil.copy(DETECTOR, "m.onnx")

    def assert_refused(self, cause, *words):
        done = capped(*words)
        # A signal, as for the CPU time or a failed allocation, makes it negative.
        self.assertGreater(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, cause)

    def test_the_cap_leaves_room_for_a_model_and_no_more(self):
        done = capped(*pipeline("videotestsrc num-buffers=3", "tpuinfer", "model=m.onnx"))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("MemoryError", capped("python3", "-c", f"bytearray({GIBIBYTE})").stderr)

    def test_a_model_file(self):
        for name in ("m.onnx", "m.tflite"):
            self.assert_refused(r"2.0\sGiB", TOOL, "inspect", sparse(name, 50 * GIBIBYTE))

    def test_side_files(self):
        big = sparse("big", 50 * GIBIBYTE)
        for option in ("--labels", "--description"):
            for name, cause in ((big, r"16.0\sMiB"), ("/dev/zero", "not a regular file")):
                self.assert_refused(cause, TOOL, "inspect", "m.onnx", option, name)

    def test_keys_and_signatures(self):
        big = sparse("big", 50 * GIBIBYTE)
        for option in ("--trusted-key", "--key-file"):
            self.assert_refused(r"64.0\sKiB", TOOL, "inspect", "m.onnx", option, big)

    def test_a_password_says_what_memory_it_needs(self):
        Path("password").write_text("secret")
        self.assert_refused("1 GiB of free memory", TOOL, "keygen", "--password-file", "password")
        self.assertEqual(list(Path().glob("gst-tpu.*")), [])

    def test_labels(self):
        for name, text, cause in (
            ("many.txt", "a\n" * 7_000_000, "262144"),
            ("far.txt", "0 a\n2000000000 b\n", "262144"),
            ("long.txt", "a" * (15 * MEBIBYTE), "1024"),
            ("many.json", "[" + "0," * 7_000_000 + "0]", "1000000 values"),
            ("many.yaml", "names: [" + "a," * 7_000_000 + "a]", "1000000 values"),
            ("deep.json", "[" * (15 * MEBIBYTE), "32 levels"),
            ("deep.yaml", "names: " + "[" * (15 * MEBIBYTE), "32 levels"),
        ):
            with self.subTest(name):
                Path(name).write_text(text)
                self.assert_refused(cause, TOOL, "inspect", "m.onnx", "--labels", name)

    def test_a_nested_graph(self):
        self.assert_refused("32 deep", TOOL, "inspect", MODELS / "deeply-nested.onnx")

    def test_files_that_are_found_beside_a_model(self):
        for name in ("m.description", "config.json", "preprocessor_config.json"):
            with self.subTest(name):
                Path("preprocessor_config.json").write_text("{}")
                sparse(name, 50 * GIBIBYTE)
                self.assert_refused(r"16.0\sMiB", *LOAD)
                Path(name).unlink()

    def test_a_preprocessing_file(self):
        """Only a model with a free input takes its size from the file."""
        g = OnnxGraph()
        image = g.input("image", np.float32, [1, 3, "h", "w"])
        g.output("means", g.op("ReduceMean", image, axes=[2, 3], keepdims=0), np.float32, [1, 3])
        Path("m.onnx").write_bytes(g.serialize())
        for text, cause in (
            ('{"size":' * MEBIBYTE, "32 levels"),
            ('{"size":[' + "0," * 7_000_000 + "0]}", "1000000 values"),
            ('{"size": 2000000000}', "8192"),
        ):
            with self.subTest(cause):
                Path("preprocessor_config.json").write_text(text)
                self.assert_refused(cause, *LOAD)

    def test_an_alphabet(self):
        for text in ("a" * (15 * MEBIBYTE), "alphabet: " + "a" * (15 * MEBIBYTE)):
            Path("a.txt").write_text(text)
            options = "--decoder=text", "--labels=a.txt"
            self.assert_refused("1024|262144", TOOL, "inspect", "m.onnx", *options)

    def test_external_weights(self):
        shards = [sparse(f"shard{number}", GIBIBYTE) for number in range(50)]
        for model in (
            with_weights("one.onnx", [sparse("big", 50 * GIBIBYTE)]),
            with_weights("shards.onnx", shards),
            with_weights("little-of-each.onnx", shards, length="4"),
            with_weights("repeated.onnx", [sparse("small", 10 * MEBIBYTE)] * 5000),
        ):
            with self.subTest(model):
                self.assert_refused(r"limit of 2(.0)?\sGiB", TOOL, "inspect", model)

    def test_a_model_in_ir(self):
        Path("m.xml").write_text('<net version="11">' + "<layer>" * MEBIBYTE)
        Path("m.bin").write_text("weights")
        if "openvino" in capped(TOOL, "devices").stdout:
            self.assert_refused("100 deep", TOOL, "inspect", "m.xml")
        sparse("m.bin", 50 * GIBIBYTE)
        self.assert_refused(r"2.0\sGiB", TOOL, "inspect", "m.xml")

    def test_the_size_of_a_picture_or_a_video(self):
        """Each has a header alone, which would take gigabytes to follow."""
        Image.new("RGB", (257, 257)).save("a.jpg")
        jpeg = Path("a.jpg").read_bytes()
        jpeg = jpeg.replace(struct.pack(">BHH", 8, 257, 257), struct.pack(">BHH", 8, 30000, 30000))
        files = {
            "a.jpg": jpeg,
            "a.mjpeg": 3 * jpeg,
            "a.ppm": b"P6 30000 30000 255\n" + bytes(9999),
            "a.bmp": bmp_header(30000, 30000) + bytes(9999),
            "a.y4m": b"YUV4MPEG2 W30000 H30000 F25:1\nFRAME\n" + bytes(9999),
        }
        for name, content in files.items():
            Path(name).write_bytes(content)
        said = capped(TOOL, "run", "m.onnx", *files).stderr
        for name in files:
            with self.subTest(name):
                self.assertRegex(said, f"{name}.*30000x30000.*16384")
        self.assert_refused("30000x30000.*16384", *pipeline("tpucamerasrc uri=a.mjpeg", "identity"))

    def test_a_picture_that_is_read_whole(self):
        Path("a.bmp").write_bytes(bmp_header(64, 64))
        self.assert_refused("1 GiB", TOOL, "run", "m.onnx", sparse("a.bmp", 50 * GIBIBYTE))

    def test_a_picture_that_there_is_no_memory_for_fails_alone(self):
        Image.new("1", (16384, 16384)).save("large.tif", compression="group4")
        Image.new("RGB", (64, 64)).save("small.png")
        done = capped(TOOL, "run", "m.onnx", "large.tif", "small.png")
        self.assertRegex(done.stderr, "large.tif.*no memory")
        self.assertIn("small.png", done.stdout)

    def test_what_an_application_adds(self):
        done = capped(sys.executable, "-c", APPLICATION, BUILD / "lib")
        causes = (
            *("4096 objects", "1024 classes", "1024 attributes", "1024 keypoints"),
            *("1 to 1024", "1 to 65536", "65536", "16384"),
            *("65536 objects", "64 MB", "1024 keypoints", "64 texts", "65536 values"),
        )
        self.assertRegex(done.stderr, ".*\n.*".join(causes))

    def test_the_file_of_a_site(self):
        if not SITE.exists():
            self.skipTest("gst-tpu-site is not built")
        top = "model: m.onnx\nuri: m.onnx\n"
        door = top + "cameras: {door: {top-k: 1}}\n"
        big = sparse("big", 50 * GIBIBYTE)
        for name in (big, "/dev/zero"):
            self.assert_refused("256 KiB", SITE, "--check", name)
        for cause, text in (
            ("256 cameras", top + "cameras:\n" + "".join(f" c{n}: {{}}\n" for n in range(20000))),
            ("8 stages", door + "then: [&a {model: m.onnx}" + ",*a" * 80000 + "]"),
            ("64 bytes", top + "cameras:\n ? " + "a" * 200_000 + "\n : {}"),
            ("16 levels", "[" * 200_000),
            ("256 KiB", door + "zones: [&a " + "a" * 100_000 + ",*a" * 50000 + "]"),
            ("64 KiB", door + "password-file: big"),
            ("64 KiB", door + "password-file: /dev/zero"),
        ):
            with self.subTest(cause):
                Path("site.yaml").write_text(text)
                self.assert_refused(cause, SITE, "--check", "site.yaml")

    def test_a_tensor(self):
        with open("big.npy", "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (1, 10 * GIBIBYTE)}
            np.lib.format.write_array_header_1_0(file, header)
        feed = "--input", "x=" + sparse("big.npy", 128 + 40 * GIBIBYTE), "--ignore-outputs"
        self.assert_refused(r"limit.* 1(.0)?\sGiB", TOOL, "run", MODELS / "echo-free.onnx", *feed)

    def test_a_frame(self):
        source = "fakesrc num-buffers=1 ! video/x-raw,format=RGB,width=30000,height=30000"
        self.assert_refused("can't handle caps", *pipeline(source, "tpuinfer", "model=m.onnx"))

    def test_settings(self):
        """The kernel takes no longer word than 128 KiB."""
        thresholds = ";".join(f"{n}:1" for n in range(15000))
        for cause, *element in (
            ("8192", "tpuinfer", "model=m.onnx", "input-size=1000000x1000000"),
            ("65536 bytes", "tpuinfer", "model=m.onnx", f"class-thresholds={thresholds}"),
            ("the most is 64", "tpuinfer", "model=m.onnx", "ignore-areas=" + "0,0,9,9;" * 8000),
            ("the most is 64", "tpuoverlay", "hide-areas=" + "0,0,9,9;" * 8000),
            ("the most is 64", "tputrack", "lines=" + "0,0 9,9;" * 8000),
            ("64", "tputrack", "lines=" + "0,0 9,9 " * 8000),
            ("1024 bytes", "tputrack", "ground=" + "0,0 " * 30000),
        ):
            with self.subTest(element[-1][:20]):
                self.assert_refused(cause, *pipeline("videotestsrc num-buffers=1", *element))

    def test_regions(self):
        zones = ";".join(f"z{i}:0,0,9,9" for i in range(2000))
        for cause, *element in (
            ("255 tiles", "tpuconvert", "regions=tiles", "tiles=9999x9999"),
            ("the most is 64", "tpuconvert", "regions=zones", f"zones={zones}"),
            ("the most is 64", "tputrack", f"zones={zones}"),
        ):
            with self.subTest(element[0], cause=cause):
                self.assert_refused(cause, *pipeline("videotestsrc num-buffers=1", *element))


if __name__ == "__main__":
    main()

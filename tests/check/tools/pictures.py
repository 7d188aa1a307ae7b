# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run on pictures of many kinds, and on folders of them."""

import io
import os
import socket
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms
from scratch import Scratch, ball, contents, launch, results, tool
from tpu_test import DETECTOR, TOOL, lines_of, main, run

ORIENTATION, DESCRIPTION = 0x112, 0x10E


def frames(*words, status=0):
    return lines_of(tool("run", DETECTOR, *words, status=status).stdout)


def scene(width=128, height=64):
    """A white box on black, from an eighth to three eighths of each side."""
    picture = Image.new("RGB", (width, height))
    picture.paste("white", (width // 8, height // 8, width * 3 // 8, height * 3 // 8))
    return picture


def turned(picture, name):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    exif[DESCRIPTION] = "a secret"
    picture.transpose(Image.Transpose.ROTATE_90).save(name, exif=exif)


def png(width, height, depth, rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + parts


def corner(path):
    with Image.open(path) as copy:
        return copy.convert("RGB").getpixel((copy.width - 1, copy.height - 1))


class Pictures(Scratch):
    def assert_scene(self, line, width=128, height=64):
        self.assertEqual((line["width"], line["height"]), (width, height), line["stream"])
        wanted = {"x": width / 8, "y": height / 8, "width": width / 4, "height": height / 4}
        for key, value in line["objects"][0]["box"].items():
            self.assertAlmostEqual(value, wanted[key], delta=width / 32, msg=line["stream"])

    def test_each_kind_is_upright_and_its_copy_has_no_metadata(self):
        names = ["a.jpg", "b.png", "c.webp", "d.tif"]
        for name in names:
            turned(scene(), name)
        for line in frames(*names, "--annotate=out"):
            self.assert_scene(line)
        self.assertEqual(set(contents("out")), {"a.jpg", "b.png", "c.png", "d.png"})
        for data in contents("out").values():
            self.assertNotIn(b"secret", data)
            with Image.open(io.BytesIO(data)) as copy:
                self.assertEqual((copy.size, dict(copy.getexif())), ((128, 64), {}))

    def test_colours_are_those_that_a_viewer_shows(self):
        size, colour = (66, 64), (40, 90, 20)
        flat = Image.new("RGB", size, colour)
        row = b"\0" + struct.pack(">3H", *(value << 8 | 0x80 for value in colour)) * 66
        Path("deep.png").write_bytes(png(*size, 16, row * 64))
        flat.convert("P", palette=Image.Palette.ADAPTIVE).save("palette.png")
        flat.save("pages.tif", save_all=True, append_images=[scene()])
        Image.new("L", size, 70).save("grey.jpg")
        Image.fromarray(np.full((64, 66), 70 << 8, np.uint16)).save("grey16.png")
        Image.new("RGBA", size, (0, 0, 0, 204)).save("alpha.png")
        # With its red and green primaries exchanged, the profile makes green of red.
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ")
        profile = profile.replace(b"?XYZ", b"gXYZ").replace(b"s\0R\0G\0B", b"o\0d\0d\0!")
        Image.new("RGB", size, (90, 40, 20)).save("profile.png", icc_profile=profile)
        done = tool("run", DETECTOR, ".", "--annotate=out", "--threshold=1")
        self.assertIn("pages.tif' has 2 pages", done.stderr)
        wanted = dict.fromkeys(("deep.png", "palette.png", "pages.png", "profile.png"), colour)
        wanted |= {"grey.jpg": (70,) * 3, "grey16.png": (70,) * 3, "alpha.png": (51,) * 3}
        for name, value in wanted.items():
            np.testing.assert_allclose(corner(f"out/{name}"), value, atol=2, err_msg=name)

    def test_a_picture_past_the_limit_is_refused_by_its_header(self):
        Path("huge.png").write_bytes(png(50000, 50000, 8, b""))
        self.assertIn("over the limit of 16384", tool("run", DETECTOR, "huge.png", status=1).stderr)

    def test_a_large_photo_has_results_in_its_own_pixels(self):
        turned(scene(2403, 1805), "large.jpg")
        for options in ([], ["--min-size=500x400"], ["--annotate=out"]):
            self.assert_scene(frames("large.jpg", *options)[0], 2403, 1805)
        with Image.open("out/large.jpg") as copy:
            self.assertEqual(copy.size, (2403, 1805))

    def test_a_folder_gives_in_order_what_each_file_gives_alone(self):
        os.mkdir("in")
        sizes = [(1600, 1200), (64, 64), (130, 70), (64, 64)]
        for n in range(40):
            scene(*sizes[n % 4]).save(f"in/{n}.jpg")
        launch(f"{ball(4)} ! jpegenc ! avimux ! filesink location=in/20.avi")
        os.rename("in/20.avi", "in/20-video.png")
        options = ("--interval=3", "--batch-size=2", "--zones=0,0,50,50", "--regions=frame")
        lines = frames("in", *options)
        video = [line for line in lines if "video" in line["stream"]]
        statuses = [line["inferences"][0]["status"] for line in video]
        self.assertEqual(statuses, ["done", "skipped", "skipped", "done"])
        alone = [results(frames(f"in/{n}.jpg", *options)[0]) for n in range(3)]
        alone.append(alone[1])
        wanted = [alone[n % 4] | {"stream": f"in/{n}.jpg"} for n in range(40)]
        self.assertEqual([results(line) for line in lines if line not in video], wanted)

    def test_a_picture_too_small_for_a_filter_is_no_failure(self):
        scene(32, 32).save("small.png")
        scene(400, 400).save("large.png")
        names = ("small.png", "large.png", "small.png")
        found = ["objects" in line for line in frames(*names, "--min-size=50")]
        self.assertEqual(found, [False, True, False])
        found = ["objects" in line for line in frames(*names, "--ignore-areas=50,50,100,100")]
        self.assertEqual(found, [True, False, True])

    def test_a_picture_that_cannot_be_hidden_in_has_no_copy_and_the_rest_do(self):
        scene(32, 32).save("small.png")
        scene(400, 400).save("large.png")
        names = ["large.png", "small.png"] * 4
        done = tool("run", DETECTOR, *names, "--annotate=o", "--hide-areas=40,40,40,40", status=1)
        self.assertEqual(done.stderr.count("outside the frame"), 4)
        self.assertEqual([name[:5] for name in os.listdir("o")], ["large"] * 4)

    def test_a_filter_that_the_model_cannot_meet_fails_and_does_not_hang(self):
        scene().save("p.png")
        self.assertEqual(frames(*["p.png"] * 9, "--classes=cat", status=1), [])

    def test_a_pipe_gives_an_upright_picture_or_a_video(self):
        def pipe(data):
            words = [TOOL, "run", DETECTOR, "fd://0", "--annotate=out"]
            return lines_of(subprocess.check_output(words, input=data).decode())

        turned(scene(), "p.jpg")
        (line,) = pipe(Path("p.jpg").read_bytes())
        self.assert_scene(line)
        self.assertEqual(len(pipe(Path("p.jpg").read_bytes() * 3)), 3)
        self.assertEqual(sorted(Path(name).suffix for name in contents("out")), [".jpg", ".mp4"])

    def test_a_refused_connection_is_called_that(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            uris = [f"{kind}://127.0.0.1:{closed.getsockname()[1]}/" for kind in ("http", "rtsp")]
            done = tool("run", DETECTOR, *uris, status=1)
        self.assertEqual(done.stderr.count("connection was refused"), 2)

    def test_a_clip_that_was_cut_between_key_frames_is_whole(self):
        launch(f"{ball(40)} ! jpegenc ! qtmux ! filesink location=cut.mov")
        movie = bytearray(Path("cut.mov").read_bytes())
        header, edits, media = (movie.rindex(name) for name in (b"mvhd", b"elst", b"mdhd"))
        second, tick = (movie[at + 16 : at + 20] for at in (header, media))
        # One second of it, from the end of the third.
        movie[header + 20 : header + 24] = movie[edits + 12 : edits + 16] = second
        movie[edits + 16 : edits + 20] = (3 * int.from_bytes(tick)).to_bytes(4)
        Path("cut.mov").write_bytes(movie)
        self.assertEqual(len(frames("cut.mov")), 10)

    def test_a_movie_that_ends_early_in_a_pipe_is_still_known_to_be_cut_short(self):
        launch(f"{ball(40)} ! jpegenc ! qtmux faststart=true ! filesink location=v.mov")
        movie = Path("v.mov").read_bytes()
        words = [TOOL, "run", DETECTOR, "fd://0"]
        done = subprocess.run(
            words, input=movie[: len(movie) // 2], capture_output=True, check=False
        )
        self.assertIn(b"It is cut short", done.stderr)

    def test_only_pictures_load_libvips(self):
        launch(f"{ball(1)} ! jpegenc ! avimux ! filesink location=v.avi")
        scene().save("p.png")
        for name, is_loaded in (("v.avi", False), ("p.png", True)):
            log = run("env", "LD_DEBUG=files", TOOL, "run", DETECTOR, name).stderr
            self.assertEqual("libvips.so" in log, is_loaded)


if __name__ == "__main__":
    main()

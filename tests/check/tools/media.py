# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run on pictures and videos."""

import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
from scratch import Scratch, ball, contents, launch, results, tool
from tpu_test import DETECTOR, TOOL, lines_of, main

# As a viewer shows a picture, for each EXIF orientation.
UPRIGHT = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.T,
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).T,
    8: np.rot90,
}


def exif(orientation):
    tiff = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    padding = b"\xff\xfe" + struct.pack(">H", 9002) + b" " * 9000
    return padding + b"\xff\xe1" + struct.pack(">H", len(tiff) + 2) + tiff


def frames(*words, status=0):
    return lines_of(tool("run", DETECTOR, *words, status=status).stdout)


class Media(Scratch):
    def setUp(self):
        super().setUp()
        launch(
            f"{ball(30)} ! jpegenc ! tee name=t ! queue ! avimux ! filesink location=v.avi "
            "t. ! queue ! multifilesink location=p.jpg"
        )

    def test_each_file_gives_what_the_elements_give(self):
        Path("names.txt").write_text("ball\n")
        elements = (
            f"tpuconvert fit=letterbox ! tpuinfer model={DETECTOR} labels=names.txt interval=4"
        )
        wanted = []
        for name in ("v.avi", "p.jpg"):
            line = f"filesrc location={name} ! decodebin ! {elements} ! tpumeta stream-id={name}"
            wanted += lines_of(launch(f"{line} location=- ! fakesink"))
        options = ("--fit=Letterbox", "--labels=names.txt", "--interval=4")
        got = frames("v.avi", "p.jpg", Path("v.avi").absolute().as_uri(), *options)
        self.assertEqual(wanted[-1]["objects"][0]["label"], "ball")
        self.assertEqual([results(line) for line in got[:31]], [results(line) for line in wanted])
        self.assertEqual([f.get("objects") for f in got[31:]], [f.get("objects") for f in got[:30]])

    def test_photos_and_videos_come_out_upright(self):
        picture = np.zeros((64, 128), np.uint8)
        picture[8:24, 16:48] = 255
        picture.tofile("grey")
        source = "filesrc location=grey ! rawvideoparse format=gray8 width=128 height=64"
        launch(f"{source} ! jpegenc quality=100 ! filesink location=plain.jpg")
        launch(f"{source} ! videoconvert ! jpegenc ! qtmux ! filesink location=6.mov")
        movie = bytearray(Path("6.mov").read_bytes())
        matrix = movie.rindex(b"tkhd") + 44
        movie[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
        Path("6.mov").write_bytes(movie)
        plain = Path("plain.jpg").read_bytes()
        for n in UPRIGHT:
            Path(f"{n}.jpg").write_bytes(plain[:2] + exif(n) + plain[2:])
        names = [*(f"{n}.jpg" for n in UPRIGHT), "6.mov", "1.jpg"]
        for name, line in zip(names, frames(*names, "--annotate=out"), strict=True):
            shown = UPRIGHT[int(name[0])](picture)
            self.assertEqual((line["height"], line["width"]), shown.shape, name)
            box, (ys, xs) = line["objects"][0]["box"], shown.nonzero()
            self.assertLessEqual(abs(box["x"] - xs.min()) + abs(box["y"] - ys.min()), 4, name)
        self.assertEqual(frames("out/6.jpg")[0]["width"], 64)
        self.assertEqual(frames("6.jpg", "--video-direction=identity")[0]["width"], 128)

    def test_unreadable_files_are_reported_and_the_rest_go_on(self):
        launch("audiotestsrc num-buffers=5 ! matroskamux ! filesink location=sound.mkv")
        launch("filesrc location=v.avi ! avidemux ! qtmux ! filesink location=v.mov")
        Path("cut.mov").write_bytes(Path("v.mov").read_bytes()[:5000])
        Path("cut.jpg").write_bytes(Path("p.jpg").read_bytes()[:200])
        Path("text.png").write_text("This is no picture, and never was one.")
        Path("empty.png").touch()
        os.mkfifo("pipe.png")
        os.mkdir("bare")
        bad = ["sound.mkv", "cut.mov", "cut.jpg", "text.png", "empty.png", "pipe.png", "bare"]
        bad += ["absent.png", "unheard-of://host/live"]
        words = [word for name in bad for word in (name, "p.jpg")]
        done = tool("run", DETECTOR, *words, "--annotate=out", status=1)
        self.assertEqual([line["stream"] for line in lines_of(done.stdout)], ["p.jpg"] * len(bad))
        for name in bad:
            self.assertIn(f"Cannot read '{name}'", done.stderr)
        self.assertNotIn("--timeout", done.stderr)
        self.assertEqual(len(contents("out")), len(bad))

    def test_a_video_that_is_cut_short_gives_its_frames_and_fails(self):
        sound = "audiotestsrc num-buffers=50 samplesperbuffer=800 ! audio/x-raw,rate=8000 ! m."
        for muxer in ("matroskamux", "avimux", "qtmux faststart=true"):
            launch(f"{ball(30)} ! jpegenc ! {muxer} name=m ! filesink location=w {sound}")
            self.assertEqual(len(frames("w")), 30)
            os.truncate("w", os.path.getsize("w") // 2)
            done = tool("run", DETECTOR, "w", status=1)
            self.assertIn(len(lines_of(done.stdout)), range(5, 30))
            self.assertIn("Cannot read 'w' past frame", done.stderr)

    def test_a_stream_that_ends_before_its_stated_length_fails(self):
        launch("filesrc location=v.avi ! avidemux ! matroskamux ! filesink location=v.mkv")
        os.truncate("v.mkv", os.path.getsize("v.mkv") // 2)
        with open("v.mkv", "rb") as half:
            words = [TOOL, "run", DETECTOR, "fd://0"]
            done = subprocess.run(words, stdin=half, capture_output=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"It is cut short", done.stderr)

    def test_a_photo_is_one_frame_whatever_is_appended(self):
        launch(f"{ball(1, 32, 32)} ! jpegenc ! filesink location=map.jpg")
        photo = Path("p.jpg").read_bytes()
        (wanted,) = frames("p.jpg")
        for tail in (Path("map.jpg").read_bytes(), Path("v.avi").read_bytes(), b"\xff\xd8" * 999):
            Path("phone.jpg").write_bytes(photo + tail)
            done = tool("run", DETECTOR, "phone.jpg", "--annotate=out")
            self.assertEqual([f["objects"] for f in lines_of(done.stdout)], [wanted["objects"]])
            self.assertNotIn("cut short", done.stderr)
        Path("raw.MJPEG").write_bytes(photo * 3)
        self.assertEqual(len(frames("raw.MJPEG", "--annotate=out")), 3)
        self.assertEqual(len(frames("out/raw.mp4")), 3)
        Path("twice.mjpg").write_bytes(photo[:2] + photo * 2)
        self.assertEqual(len(frames("twice.mjpg")), 2)
        Path("cut.jpg").write_bytes(photo[:-40])
        self.assertIn("cut short", tool("run", DETECTOR, "cut.jpg", status=1).stderr)

    def test_a_full_disk_leaves_whole_lines(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

        frames("p.jpg")
        words = [TOOL, "run", DETECTOR, "v.avi", "-o", "out"]
        done = subprocess.run(words, preexec_fn=limit, capture_output=True, check=False)
        self.assertIn(b"Cannot write 'out'", done.stderr)
        numbers = [line["frame"] for line in lines_of(Path("out").read_text())]
        self.assertEqual(numbers, list(range(max(len(numbers), 1))))

    def test_odd_names_stay_text_and_every_file_gets_its_own_copy(self):
        names = ['in/a "b" ! 100%d #?\\.jpg', "in/é\n.JPG", "in/sub/p.jpg", "in/p.jpeg", "in/p.jpg"]
        os.makedirs("in/sub")
        os.symlink("..", "in/sub/loop")
        for name in [
            *names,
            os.fsdecode(b"in/\xff.jpg"),
            "in/.hidden.jpg",
            "in/notes.txt",
            "-.jpg",
        ]:
            shutil.copy("p.jpg", name)
        shutil.copy("v.avi", "in/p.avi")
        words = ("--annotate=in/drawn", "--", "in", "-.jpg")
        streams = {line["stream"] for line in frames(*words)}
        uri = Path("in").absolute().as_uri() + "/%FF.jpg"
        self.assertEqual(streams, {*names, uri, "in/p.avi", "-.jpg"})
        copies = contents("in/drawn")
        self.assertEqual(len(copies), len(streams))
        self.assertLessEqual({"p.mp4", "p-2.jpg", "p-3.jpg", "sub/p.jpg"}, set(copies))
        self.assertEqual({line["stream"] for line in frames(*words)}, streams)
        self.assertEqual(len(frames("in/drawn/p.mp4")), 30)

    def test_a_copy_has_the_results_drawn_and_replaces_no_input(self):
        launch("filesrc location=p.jpg ! jpegdec ! videoconvert ! pngenc ! filesink location=q.png")
        before = contents(".")
        frames("q.png", "--annotate=.")
        frames("q.png", "--annotate=bare", "--threshold=1")
        self.assertNotEqual(Path("q-2.png").read_bytes(), Path("bare/q.png").read_bytes())
        self.assertIn("reads it", tool("run", DETECTOR, "q.png", "-o", "./q.png", status=1).stderr)
        frames(".", "--annotate=.", status=2)
        self.assertLessEqual(before.items(), contents(".").items())

    def test_a_bitmap_is_read(self):
        pixels = bytes(3 * 64 * 32) + b"\xff" * (3 * 64 * 32)
        header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, 64, 64, 1, 24)
        Path("top.bmp").write_bytes(header + pixels)
        boxes = [line["objects"][0]["box"] for line in frames("top.bmp", "top.bmp")]
        self.assertEqual(boxes, [{"x": 0, "y": 0, "width": 64, "height": 32}] * 2)

    def test_zones_need_no_other_option(self):
        (line,) = frames("p.jpg", "--zones=corner: 0,0,4,4")
        self.assertNotIn("objects", line)
        self.assertIn("objects", frames("p.jpg", "--zones=corner: 0,0,4,4", "--regions=frame")[0])
        self.assertIn("objects", frames("p.jpg", "--zones=corner: 0,0,4,4", "--tiles=2x2")[0])

    def test_wrong_options_are_misuse(self):
        for option in ("--fit=zoom", "--threshold=0,5", "--threshold=2", "--mean=x", "--top-k=-1"):
            self.assertIn(option[2:5], tool("run", DETECTOR, "p.jpg", option, status=2).stderr)
        for regions in ("--regions=objects", "--regions=Zones"):
            self.assertIn("needs", tool("run", DETECTOR, "p.jpg", regions, status=2).stderr)
        self.assertIn("--output", tool("run", DETECTOR, "p.jpg", "--checkpoint=c", status=2).stderr)
        self.assertIn("tensors", tool("run", DETECTOR, "p.jpg", "--input=x", status=2).stderr)

    def test_a_stream_that_stalls_or_is_interrupted_leaves_a_whole_copy(self):
        launch("filesrc location=v.avi ! avidemux ! matroskamux streamable=1 ! filesink location=v")
        for folder, cause in [("stalled", b"--timeout"), ("stopped", b"Interrupted")]:
            words = [TOOL, "run", DETECTOR, "fd://0", "--annotate", folder]
            words += ["--timeout=2"] if folder == "stalled" else []
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            with subprocess.Popen(words, **pipes) as process:
                process.stdin.write(Path("v").read_bytes())
                process.stdin.flush()
                process.stdout.readline()
                if folder == "stopped":
                    process.send_signal(signal.SIGINT)
                count = 1 + len(process.stdout.readlines())
                self.assertIn(cause, process.stderr.read())
            self.assertEqual(process.returncode, 1)
            self.assertEqual(len(frames(folder)), count)

    def test_progress_is_for_a_terminal_alone(self):
        words = ("run", DETECTOR, "v.avi", "--output=out.jsonl")
        self.assertNotIn("Loading", tool(*words).stderr)
        ours, theirs = pty.openpty()
        env = {**os.environ, "TERM": "xterm"}
        subprocess.run([TOOL, *words], stdout=theirs, stderr=theirs, env=env, check=True)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            shown = b""
            while b"Wrote" not in shown:
                shown += terminal.read(4096)
        self.assertIn(b"file 1 of 1", shown)
        self.assertIn(b"\r\033[KWrote", shown)


if __name__ == "__main__":
    main()

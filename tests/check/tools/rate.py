# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu run --max-rate and --track."""

import re
import shutil
import subprocess
from pathlib import Path

from scratch import Scratch, ball, launch, tool
from tpu_test import DETECTOR, MODELS, TOOL, lines_of, main, run

# Each frame of these 8 seconds has other colours, so a wrong or a damaged frame shows.
CLIP = "-f lavfi -i testsrc2=size=96x64:rate=10:duration=8,hue=H=t*3 -pix_fmt yuv420p"
X264 = "-c:v libx264 -preset veryfast -sc_threshold 0 -x264-params b-adapt=0"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=error:scenecut=0:pools=1"


def ffmpeg(line):
    run("ffmpeg", "-v", "error", "-y", *line.split())


def colours(name, *options):
    """The seconds and the mean colour of each line, and how many packets were decoded."""
    debug = ("env", "GST_DEBUG=videodecoder:6", "GST_DEBUG_NO_COLOR=1")
    words = ("run", MODELS / "colour.onnx", name, "--threshold=0", "--std=255", *options)
    done = run(*debug, TOOL, *words)
    assert "cut short" not in done.stderr
    lines = lines_of(done.stdout)
    found = [(round((f["pts"] - lines[0]["pts"]) / 1e9, 2), f["classes"]) for f in lines]
    return found, len(re.findall(r"gst_video_decoder_chain:.*chain PTS", done.stderr))


class Rate(Scratch):
    def check(self, name, rate, seconds, most_decoded):
        every, n_all = colours(name)
        chosen, n_decoded = colours(name, f"--max-rate={rate}")
        self.assertEqual(chosen, [(time, dict(every)[time]) for time in seconds], name)
        self.assertIn(n_decoded, range(len(seconds), min(most_decoded, n_all) + 1), name)

    def test_key_frames_alone_are_decoded_where_they_are_frequent_enough(self):
        ffmpeg(f"{CLIP} {X264} -g 10 a.mp4 {X264}:open-gop=1 -g 10 b.ts {X265} -g 10 c.mkv")
        ffmpeg(
            f"{CLIP} -c:v mpeg4 -g 10 -sc_threshold 1000000000 d.avi -c:v mjpeg -strict -1 e.avi"
        )
        for name in ("a.mp4", "b.ts", "c.mkv", "d.avi", "e.avi"):
            self.check(name, 1, range(8), 8)
        self.check("a.mp4", 0.25, [0, 4], 2)

    def test_a_groups_tail_and_the_frames_that_nothing_refers_to_are_not_decoded(self):
        ffmpeg(f"{CLIP} {X264} -g 20 a.mp4 {X264}:open-gop=1 -g 20 b.ts {X265} -g 20 c.mkv")
        for name in ("a.mp4", "b.ts", "c.mkv"):
            self.check(name, 1, range(8), 36)

    def test_reordered_frames_without_their_times_keep_the_rate(self):
        ffmpeg(f"{CLIP} -c:v mpeg4 -bf 2 -g 25 -sc_threshold 1000000000 a.avi")
        self.assertEqual([time for time, _ in colours("a.avi", "--max-rate=1")[0]], [*range(8)])

    def test_a_clip_with_an_edit_list_gives_only_frames_that_are_shown(self):
        ffmpeg(f"{CLIP} {X264} -g 30 whole.mp4")
        ffmpeg("-ss 2.5 -i whole.mp4 -t 3.5 -c copy cut.mp4")
        self.check("cut.mp4", 1, range(4), 60)

    def test_a_pipe_and_a_stream_without_times_are_thinned_too(self):
        ffmpeg(f"{CLIP} {X264} a.mkv {X264} b.h264")
        words = [TOOL, "run", DETECTOR, "fd://0", "b.h264", "--max-rate=2", "--annotate=out"]
        lines = lines_of(subprocess.check_output(words, input=Path("a.mkv").read_bytes()).decode())
        self.assertEqual([line["frame"] for line in lines], [*range(16)] * 2)
        self.assertEqual(len(lines_of(tool("run", DETECTOR, "out/b.mp4").stdout)), 16)

    def test_lines_have_the_recordings_own_time(self):
        date = "-metadata creation_time=2024-05-06T07:08:09Z"
        ffmpeg(f"{CLIP} {X264} {date} a.mp4 {X264} {date} b.mkv")
        lines = lines_of(tool("run", DETECTOR, "a.mp4", "b.mkv", "--max-rate=0.2").stdout)
        wanted = ["2024-05-06T07:08:09.000Z", "2024-05-06T07:08:14.000Z"]
        self.assertEqual([line["time"] for line in lines], wanted * 2)

    def test_each_video_has_its_own_tracks_and_pictures_are_all_inferred(self):
        launch(f"{ball(1)} ! jpegenc ! filesink location=p.jpg")
        launch(
            "filesrc location=p.jpg ! jpegdec ! imagefreeze num-buffers=100 ! jpegenc ! "
            "avimux ! filesink location=v.avi"
        )
        shutil.copy("v.avi", "w.avi")
        names = ("v.avi", "p.jpg", "p.jpg", "w.avi")
        lines = lines_of(tool("run", DETECTOR, *names, "--track", "--max-rate=1").stdout)
        for name in ("v.avi", "w.avi"):
            objects = [o for f in lines if f["stream"] == name for o in f.get("objects", [])]
            self.assertEqual({o["track"] for o in objects[1:]}, {1})
        self.assertEqual(sum(f["stream"] == "p.jpg" and "objects" in f for f in lines), 2)
        self.assertIn("max-rate", tool("run", DETECTOR, "v.avi", "--max-rate=-1", status=2).stderr)


if __name__ == "__main__":
    main()

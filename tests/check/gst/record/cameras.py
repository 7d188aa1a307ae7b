# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records from tpucamerasrc. A clip that decodes to the very pixels of the film has its packets."""

import signal
import subprocess

import numpy as np
from footage import RATE, TRACK, Case, decode, film, has_stripes, number_of, probe
from tpu_programs import Server
from tpu_test import main

# Both have B-frames, and H.265 has frames that refer to the group before theirs.
CODECS = {
    "h264": "libx264 -pix_fmt yuv420p -x264-params keyint=8:scenecut=0:bframes=3:b-adapt=0",
    "hevc": "libx265 -pix_fmt yuv420p -x265-params "
    "keyint=8:scenecut=0:bframes=3:b-adapt=0:log-level=none:pools=none",
    "mjpeg": "mjpeg -pix_fmt yuvj420p -q:v 2",
}
# Every frame is inferred, however slow the machine is.
PATIENT = TRACK.replace("tpuinfer", "tpuinfer when-busy=wait")


class Cameras(Case):
    def encode(self, name, codec, frames):
        height, width, _ = frames[0].shape
        path = self.top / f"{name}.mkv"
        words = f"ffmpeg -y -v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {RATE} -i -"
        words += f" -threads 1 -c:v {CODECS[codec]}"
        subprocess.run([*words.split(), path], input=np.array(frames).tobytes(), check=True)
        return path

    def watch(self, uri, settings="", before=TRACK, camera=""):
        return self.recorder(settings, before, f"tpucamerasrc uri={uri} {camera}").play()

    def first_clip(self, recorder):
        recorder.wait(recorder.clips)
        event = recorder.stop().events()[0]
        self.assertEqual(event["clip"], recorder.clips()[0])
        self.assertEqual(recorder.warnings, [])
        return event

    def check_packets(self, name, source):
        """Returns the numbers of the clip's frames, each of which must be the film's."""
        whole, frames = decode(source), decode(self.folder / name)
        for frame in frames:
            np.testing.assert_array_equal(frame, whole[number_of(frame)])
        return [number_of(frame) for frame in frames]

    def test_a_clip_is_the_cameras_own_packets_with_both_rolls(self):
        crossing = 35
        films = {codec: self.encode(codec, codec, film(90, crossing)) for codec in CODECS}
        h264 = Server(self, play=films["h264"]).uri
        h265 = Server(self, play=films["hevc"], codec="h265").uri
        idle = "idle=keyframes idle-after=500000000"
        cameras = [("mjpeg", films["mjpeg"].as_uri(), ""), ("hevc", films["hevc"].as_uri(), "")]
        cameras += [("h264", h264, ""), ("h264", h264, idle), ("hevc", h265, idle)]
        before = f"queue ! videoconvert ! {PATIENT}"
        recorders = [self.watch(uri, "", before, settings) for _, uri, settings in cameras]
        events = [self.first_clip(recorder) for recorder in recorders]
        for (codec, uri, settings), event in zip(cameras, events):
            with self.subTest(f"{codec} {uri} {settings}"):
                clip = probe(self.folder / event["clip"])
                self.assertEqual(clip["codec_name"], codec)
                self.assertIn(clip["codec_tag_string"], ("avc1", "hvc1", "jpeg"))
                numbers = self.check_packets(event["clip"], films[codec])
                self.assertLessEqual(numbers[0], crossing - RATE)
                self.assertLessEqual(set(range(numbers[0], crossing + RATE + 1)), set(numbers))
                times = sorted(packet["pts"] / 9000 for packet in clip["packets"])
                self.assertAlmostEqual(np.median(np.diff(times)), 1, delta=0.1)

    def test_what_was_hidden_or_turned_is_encoded_here(self):
        uri = Server(self, play=self.encode("film", "h264", film(60, 12))).uri
        hidden = self.watch(uri, before=f"{PATIENT} ! tpuoverlay hide=all show-labels=false")
        turned = self.watch(uri, before=f"videoflip video-direction=vert ! {PATIENT}")
        event = self.first_clip(hidden)
        for name in event["clip"], event["snapshot"]:
            self.assertFalse(any(map(has_stripes, decode(self.folder / name))))
        frames = decode(self.folder / self.first_clip(turned)["clip"])
        self.assertLess(number_of(frames[0][::-1]), number_of(frames[-1][::-1]))

    def test_a_clip_outlasts_a_reconnection_a_new_size_and_a_new_codec(self):
        """The server ends each connection with its film, and reads the file again for the next."""
        small = self.encode("small", "h264", film(16, 7))
        large = self.encode("large", "h264", film(16, size=(256, 192)))
        other = self.encode("other", "hevc", film(16))
        played = self.top / "played.mkv"
        played.symlink_to(small)
        server = Server(self, play=played)
        recorder = self.watch(
            server.uri, "post-roll=600000000000", PATIENT, "retry-interval=100000000"
        )

        def wait_for_frames(count, width):
            start = len(recorder.lines)
            recorder.wait(lambda: sum(f["width"] == width for f in recorder.lines[start:]) > count)

        wait_for_frames(28, 128)
        played.unlink()
        played.symlink_to(large)
        wait_for_frames(8, 256)
        server.stop(signal.SIGKILL)
        Server(self, server.port, play=other, codec="h265")
        wait_for_frames(8, 128)
        first, second, third = recorder.stop().clips()
        self.assertEqual(recorder.events()[0]["clip"], first)
        self.assertGreaterEqual(self.check_packets(first, small).count(4), 2)
        self.assertEqual(self.check_packets(second, large)[:5], list(range(5)))
        self.assertEqual(self.check_packets(third, other)[:5], list(range(5)))


main()

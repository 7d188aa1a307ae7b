# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records from tpucamerasrc. A clip that decodes to the very pixels of the film has its packets."""

import subprocess

import numpy as np
from footage import RATE, TRACK, Case, decode, film, has_stripes, number_of, probe
from tpu_test import main

# Both have B-frames, and H.265 has frames that refer to the group before theirs.
CODECS = {
    "h264": "libx264 -pix_fmt yuv420p -x264-params keyint=8:scenecut=0:bframes=3:b-adapt=0",
    "hevc": "libx265 -pix_fmt yuv420p -x265-params "
    "keyint=8:scenecut=0:bframes=3:b-adapt=0:log-level=none:pools=none",
    "mjpeg": "mjpeg -pix_fmt yuvj420p -q:v 2",
}


class Cameras(Case):
    def encode(self, name, codec, frames):
        height, width, _ = frames[0].shape
        path = self.top / f"{name}.mkv"
        words = f"ffmpeg -y -v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {RATE} -i -"
        words += f" -threads 1 -c:v {CODECS[codec]}"
        subprocess.run([*words.split(), path], input=np.array(frames).tobytes(), check=True)
        return path

    def watch(self, uri, settings="", before=TRACK):
        source = f"tpucamerasrc uri={uri}"
        return self.recorder(settings, before, source).play()

    def first_clip(self, recorder):
        recorder.wait(recorder.clips)
        event = recorder.stop().events()[0]
        self.assertEqual(event["clip"], recorder.clips()[0])
        self.assertEqual(recorder.warnings, [])
        return event

    def assert_is_part_of(self, name, source):
        whole = decode(source)
        for frame in decode(self.folder / name):
            np.testing.assert_array_equal(frame, whole[number_of(frame)])

    def test_a_clip_is_the_cameras_own_packets(self):
        films = {codec: self.encode(codec, codec, film(70, 25)) for codec in CODECS}
        cameras = [(codec, path.as_uri()) for codec, path in films.items()]
        before = f"queue ! videoconvert ! {TRACK}"
        for (codec, uri), recorder in [(c, self.watch(c[1], before=before)) for c in cameras]:
            with self.subTest(uri):
                event = self.first_clip(recorder)
                clip = probe(self.folder / event["clip"])
                self.assertEqual(clip["codec_name"], codec)
                self.assertIn(clip["codec_tag_string"], ("avc1", "hvc1", "jpeg"))
                self.assert_is_part_of(event["clip"], films[codec])
                numbers = self.numbers(event["clip"])
                times = sorted(packet["pts"] / 9000 for packet in clip["packets"])
                np.testing.assert_allclose(np.diff(times), np.diff(numbers), atol=0.5)
                self.assertLessEqual(numbers[0], event["frame"] - RATE)
                self.assertLessEqual(
                    set(range(numbers[0], event["frame"] + RATE + 1)), set(numbers)
                )

    def test_what_was_hidden_or_turned_is_encoded_here(self):
        uri = self.encode("film", "h264", film(50, 12)).as_uri()
        hidden = self.watch(uri, before=f"{TRACK} ! tpuoverlay hide=all show-labels=false")
        turned = self.watch(uri, before=f"videoflip video-direction=vert ! {TRACK}")
        event = self.first_clip(hidden)
        for name in event["clip"], event["snapshot"]:
            self.assertFalse(any(map(has_stripes, decode(self.folder / name))))
        frames = decode(self.folder / self.first_clip(turned)["clip"])
        self.assertLess(number_of(frames[0][::-1]), number_of(frames[-1][::-1]))


main()

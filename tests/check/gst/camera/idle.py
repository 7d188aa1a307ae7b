# SPDX-License-Identifier: LGPL-2.1-or-later
"""idle=keyframes against full decoding, on clips that are mostly still."""

import socket

import numpy as np
from tpu_programs import Server
from tpu_test import main, run
from watched import REPORT, Case, Watched

WIDTH, HEIGHT, RATE, N_FRAMES = 192, 96, 10, 90
X264 = "x264enc key-int-max=10 option-string=scenecut=0:min-keyint=10"
STEADY = f"{X264}:nal-hrd=cbr tune=zerolatency bitrate=300 ! h264parse"
QUALITY = f"{X264} pass=quant quantizer=25 bframes=2 b-adapt=false ! h264parse"
OPEN_GROUPS = "x265enc key-int-max=10 qp=25 log-level=none option-string=scenecut=0 ! h265parse"


def walk(number):
    """Each crossing is over before the next key frame."""
    return int(np.interp(number, [31, 38, 71, 78], [50, 110, 110, 50]))


def stroll(number):
    return int(np.interp(number, [32, 47], [50, 110]))


def dart(number):
    """It is in no key frame."""
    return 50 + 10 * (number - 41) if 41 <= number <= 48 else None


class Idle(Case):
    def film(self, name, encoder, place, has_clock=False):
        frames = np.full((N_FRAMES, HEIGHT * 3 // 2, WIDTH), 128, np.uint8)
        frames[:, :HEIGHT] = 16
        for number, frame in enumerate(frames):
            if (left := place(number)) is not None:
                frame[28:68, left : left + 40] = 235
            if has_clock:
                frame[:8, :16] = 16 + 30 * (number // 10 % 2)
        raw, clip = self.folder / "raw", self.folder / f"{name}.mkv"
        frames.tofile(raw)
        line = (
            f"filesrc location={raw} ! rawvideoparse width={WIDTH} height={HEIGHT} "
            f"framerate={RATE}/1 ! {encoder} ! matroskamux ! filesink location={clip}"
        )
        run("gst-launch-1.0", *line.split())
        return clip

    def play(self, clip, settings):
        report = REPORT.format('lines="gate: 52%,0 52%,100%"', "")
        report = report.replace("tpuinfer", "tpuinfer when-busy=wait")
        return Watched(self, f"tpucamerasrc name=camera uri={clip} {settings} ! {report}")

    def test_the_crossings_are_those_of_full_decoding(self):
        idle = "idle=keyframes idle-after=500000000"
        clips = [
            (self.film("steady", STEADY, walk), 2),
            (self.film("quality", QUALITY, walk), 2),
            (self.film("open", OPEN_GROUPS, walk), 2),
            (self.film("dart", QUALITY, dart), 1),
        ]
        clock = self.film("clock", STEADY, lambda _: 50, has_clock=True)
        pairs = [(self.play(clip, ""), self.play(clip, idle), count) for clip, count in clips]
        ticking = self.play(clock, idle)
        ignoring = self.play(clock, f"{idle} idle-ignore=0,0,15%,15%")

        def crossings(played):
            played.wait_for_end()
            start = played.lines[0]["pts"]
            times = [line["pts"] for line in played.lines]
            self.assertEqual(times, sorted(set(times)))
            found = played.events("cross")
            return [(e["direction"], round((e["pts"] - start) * RATE / 1e9)) for e in found]

        for (clip, _), (full, spared, count) in zip(clips, pairs):
            with self.subTest(clip.name):
                self.assertEqual(len(crossings(full)), count)
                self.assertEqual(crossings(spared), crossings(full))
                self.assertEqual(len(spared.events("appear")), len(full.events("appear")))
                self.assertEqual(full.stat("frames"), N_FRAMES)
                self.assertEqual(spared.stat("received"), N_FRAMES)
                self.assertLess(spared.stat("frames"), N_FRAMES - 15)
        ticking.wait_for_end()
        ignoring.wait_for_end()
        self.assertGreater(ticking.stat("frames"), N_FRAMES - 15)
        self.assertLess(ignoring.stat("frames"), N_FRAMES / 2)

    def test_cameras_count_at_a_limited_rate_beside_an_absent_one(self):
        clip = self.film("steady", STEADY, stroll)
        unused = self.enterContext(socket.socket())
        unused.bind(("127.0.0.1", 0))
        absent = f"rtsp://127.0.0.1:{unused.getsockname()[1]}/live"
        cameras = [(absent, 5), (clip, 0), (clip, 5), (Server(self, play=clip).uri, 5)]
        line = ""
        for number, (uri, rate) in enumerate(cameras):
            report = REPORT.format('lines="gate: 52%,0 52%,100%"', f"stream-id={number}")
            report = report.replace("tpuinfer", f"tpuinfer when-busy=wait max-rate={rate}")
            line += f"tpucamerasrc name=c{number} uri={uri} idle=keyframes ! {report} "
        site = Watched(self, line)

        def directions(number):
            lines = [line for line in site.lines if line["stream"] == str(number)]
            events = [event for line in lines for event in line.get("events", [])]
            return [event["direction"] for event in events if event["kind"] == "cross"]

        site.wait_until(lambda: all(directions(number) for number in (1, 2, 3)))
        site.end()
        for number in 1, 2, 3:
            stats = site.pipeline.get_by_name(f"c{number}").props.stats
            # The RTSP server plays its clip again for each connection.
            self.assertEqual(directions(number)[: 1 if number == 3 else None], ["out"])
            self.assertLess(stats["frames"], stats["received"] - 5)

    def test_b_frames_by_rtsp_keep_their_spacing_and_their_crossings(self):
        server = Server(self, play=self.film("quality", QUALITY, walk))
        full, spared = self.play(server.uri, ""), self.play(server.uri, "idle=keyframes")
        for played in (full, spared):
            played.wait_until(lambda played=played: len(played.events("cross")) == 2)
            played.end()
        steps = np.diff([line["pts"] for line in full.lines[:35]]) * RATE / 1e9
        self.assertLess(np.abs(steps - 1).max(), 0.2, steps)
        self.assertLess(spared.stat("frames"), spared.stat("received") - 5)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Records raw video, and reads the files with FFmpeg."""

import hmac
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import jsonschema
import numpy as np
from footage import FIND, TRACK, Case, Gst, decode, draw, film, has_stripes, number_of, probe
from tpu_test import SOURCE, main

DAY = 86400
BARE = "show-boxes=false show-labels=false show-trails=false show-zones=false"


class Clips(Case):
    def test_a_clip_has_its_rolls_and_plays_in_browsers(self):
        recorder = self.recorder().push(film(70, 35)).end()
        (event,) = recorder.events()
        self.assertEqual(event["kind"], "cross")
        self.assertEqual(self.files(), {event["clip"], event["snapshot"]})
        self.assert_covers(event["clip"], event["frame"] - 10, event["frame"] + 10)
        clip = probe(self.folder / event["clip"])
        self.assertEqual((clip["codec_tag_string"], clip["pix_fmt"]), ("avc1", "yuv420p"))
        self.assertEqual(set(np.diff([packet["pts"] for packet in clip["packets"]])), {9000})
        schema = json.loads((SOURCE / "lib/result/results-1.schema.json").read_text())
        jsonschema.validate(recorder.lines[event["frame"]], schema)
        self.assertEqual(recorder.warnings, [])

    def test_events_whose_clips_would_overlap_share_one(self):
        recorder = self.recorder().push(film(110, 20, 29, 46, 85)).end()
        a, b, c, d = recorder.events()
        self.assertEqual(recorder.clips(), [a["clip"], d["clip"]])
        self.assertEqual({b["clip"], c["clip"]}, {a["clip"]})
        self.assert_covers(a["clip"], a["frame"] - 10, c["frame"] + 10)
        self.assert_covers(d["clip"], d["frame"] - 10, d["frame"] + 10)
        self.assertEqual(len(self.files()), 6)

    def test_a_new_size_goes_on_in_another_file(self):
        frames = film(45, 20)[:25] + film(45, 20, size=(256, 192))[25:]
        recorder = self.recorder().push(frames).end()
        (event,) = recorder.events()
        first, second = recorder.clips()
        self.assertEqual(first, event["clip"])
        self.assertEqual(self.numbers(first)[-1], 24)
        self.assertEqual(self.numbers(second)[0], 25)
        self.assert_covers(second, 25, event["frame"] + 10)

    def test_the_user_chooses_the_events(self):
        zone = f'{FIND} ! tputrack zones="right: 50%,0,50%,100%"'
        for settings, before, kinds in [
            ("", zone, ["enter"]),
            ("", f"{FIND} ! tputrack", ["appear"]),
            ('events="Appear, end"', TRACK, ["appear", "end"]),
        ]:
            events = self.recorder(settings, before).push(film(20, 10)).end().events()
            self.assertEqual([event["kind"] for event in events], kinds)
            self.assertLessEqual({e[k] for e in events for k in ("clip", "snapshot")}, self.files())

    def test_b_frames_keep_their_order_from_the_very_start(self):
        encoder = 'encoder="x264enc b-adapt=false bframes=3"'
        (event,) = self.recorder(encoder, f"{FIND} ! tputrack").push(film(12)).end().events()
        times = [packet["pts"] for packet in probe(self.folder / event["clip"])["packets"]]
        self.assertNotEqual(times, sorted(times))
        self.assertEqual(set(np.diff(sorted(times))), {9000})

    def test_a_missing_tracker_is_warned_of(self):
        (warning,) = self.recorder("", FIND).push(film(2)).end().warnings
        self.assertIn("No tputrack", warning)

    def test_the_snapshot_is_the_largest_view_that_is_clear_of_the_edge(self):
        frames = [draw(n, 30 + 2 * n, 36 if n == 22 else 28) for n in range(30)]
        frames += [draw(n, 6 * n - 90, 42) for n in range(30, 33)]
        recorder = self.recorder().push(frames[:20])
        (event,) = recorder.events()
        recorder.wait(lambda: (event["snapshot"], "written") in recorder.news)
        self.assertLess(self.numbers(event["snapshot"])[0], 20)
        recorder.push(frames[20:]).end()
        (snapshot,) = decode(self.folder / event["snapshot"])
        self.assertEqual(number_of(snapshot), 22)
        self.assertIn((event["snapshot"], "complete"), recorder.news)

    def test_a_snapshot_has_the_colours_of_the_video(self):
        before = f"videoconvert ! video/x-raw,format=I420,colorimetry=bt709 ! {TRACK}"
        frames = [draw(255, x) for x in range(28, 76, 4)]
        (event,) = self.recorder("", before).push(frames).end().events()
        (snapshot,) = decode(self.folder / event["snapshot"])
        for point in (8, 8), (80, 8):
            np.testing.assert_allclose(snapshot[point], frames[0][point], atol=7)

    def test_an_orientation_tag_is_obeyed(self):
        before = f'taginject tags="image-orientation=rotate-90" ! {FIND} ! tputrack'
        (event,) = self.recorder("", before).push(film(8)).end().events()
        for name in event["clip"], event["snapshot"]:
            self.assertTrue(decode(self.folder / name)[0][40, 50, 0] > 200)
            self.assertEqual(decode(self.folder / name)[0].shape, (128, 96, 3))


class Hiding(Case):
    def test_what_was_kept_before_hiding_began_is_never_written(self):
        before = f"{TRACK} ! tpuoverlay name=overlay {BARE} ! queue"
        for hide in "hide", "hide-areas", None:
            recorder, frames = self.recorder("", before), film(40, 25)
            recorder.push(frames[:21])
            if hide:
                recorder["overlay"].set_property(hide, "all" if hide == "hide" else "0,24,128,72")
            (event,) = recorder.push(frames[21:]).end().events()
            for name in event["clip"], event["snapshot"]:
                self.assertEqual(any(map(has_stripes, decode(self.folder / name))), not hide)


class Disk(Case):
    def wait_for_fragments(self, name, count):
        """No message tells of a clip until it is closed."""
        clip, deadline = self.folder / name, time.monotonic() + 120
        while not clip.exists() or clip.read_bytes().count(b"moof") < count:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_files_play_after_kill_9(self):
        script = (
            "import sys, footage as f; r = f.Recorder(sys.argv[1], 'post-roll=60000000000')\n"
            "r.push(f.film(60, 20)); print(f.json.dumps(r.events()), flush=True); input()"
        )
        words = [sys.executable, "-B", "-c", script, self.folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, cwd=Path(__file__).parent, **pipes) as child:
            (event,) = json.loads(child.stdout.readline())
            self.wait_for_fragments(event["clip"], 15)
            child.send_signal(signal.SIGKILL)
        numbers = self.numbers(event["clip"])
        self.assertEqual(numbers[:30], list(range(10, 40)))
        self.assertEqual(len(decode(self.folder / event["snapshot"])), 1)

    def test_a_full_disk_is_one_warning_and_recording_resumes(self):
        """A limit on the size of files makes writing fail part way, as a full disk does."""
        recorder, frames = self.recorder(), film(150, 20, 70, 120)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        for count, (size, start) in enumerate([(3000, 0), (100, 50)], 1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
            recorder.push(frames[start : start + 50])
            recorder.wait(lambda count=count: len(recorder.clips("failed")) == count)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        cut, lost, whole = recorder.push(frames[100:]).end().events()
        self.assertEqual(len(recorder.warnings), 1)
        self.assertIn(str(self.folder), recorder.warnings[0])
        self.assertEqual(self.numbers(cut["clip"])[:2], [10, 11])
        self.assert_covers(whole["clip"], whole["frame"] - 10, whole["frame"] + 10)
        snapshots = {event["snapshot"] for event in (cut, lost, whole)}
        self.assertEqual(self.files(), {cut["clip"], whole["clip"]} | snapshots)

    def test_a_writer_that_is_stuck_holds_up_no_frame(self):
        recorder, is_free = self.recorder(), threading.Event()
        self.addCleanup(is_free.set)
        recorder.on_news = is_free.wait
        recorder.push(film(100, 20, 70))
        self.assertEqual(recorder.news, [])
        is_free.set()
        for event in recorder.end().events():
            self.assert_covers(event["clip"], event["frame"] - 10, event["frame"] + 10)

    def test_names_stay_inside_the_folder(self):
        labels = self.top / "labels.txt"
        labels.write_text("../../é/$(x) %s\\" + "long" * 100 + "\n")
        recorder = self.recorder("", f'{FIND} labels="{labels}" ! tputrack')
        recorder["record"].set_property("stream-id", "/../..\n.mp4")
        (event,) = recorder.push(film(8)).end().events()
        self.assertTrue(event["label"].startswith("../"))
        self.assertEqual(self.files(), {event["clip"], event["snapshot"]})
        for name in self.files():
            self.assertRegex(name, re.compile(r"\A[0-9-]{10}/[\w-]{20,120}\.(jpg|mp4)\Z", re.ASCII))
        self.assertEqual(set(self.top.iterdir()), {labels, self.folder})

    def run_once(self, settings=""):
        (event,) = self.recorder(settings).push(film(14, 7)).end().events()
        return {event["clip"], event["snapshot"]}

    def age(self, names, days):
        for name in names:
            os.utime(self.folder / name, (time.time() - days * DAY,) * 2)

    def test_only_its_own_files_are_deleted_and_only_past_a_limit(self):
        oldest, old, others = self.run_once(), self.run_once(), self.run_once("stream-id=yard")
        name = min(oldest)
        for copy in name.replace(".", "-copy."), name[:11] + "9" + name[12:], "2001" + name[4:]:
            (self.folder / copy).parent.mkdir(exist_ok=True)
            shutil.copy(self.folder / name, self.folder / copy)
            others.add(copy)
        self.age(others | oldest, 10)
        self.age(old, 2)
        new = self.run_once()
        self.assertEqual(self.files(), others | oldest | old | new)

        new |= self.run_once(f"keep-time={3 * DAY * Gst.SECOND}")
        self.assertEqual(self.files(), others | old | new)

        size = sum((self.folder / name).stat().st_size for name in old | new)
        new |= self.run_once(f"keep-bytes={size + 10}")
        self.assertEqual(self.files(), others | new)

    def test_of_many_files_just_the_oldest_are_deleted(self):
        """There are more than the recorder remembers from one reading of the folder."""
        stems = (f"2001-01-01/000000-{number:08x}" for number in range(10000))
        names = [f"{s}{hmac.digest(b'', s.encode(), 'sha256').hex()[:8]}.jpg" for s in stems]
        (self.folder / "2001-01-01").mkdir(parents=True)
        for number, name in enumerate(names):
            with open(self.folder / name, "wb") as file:
                file.truncate(10**6)
            os.utime(self.folder / name, (number, number))
        new = self.run_once(f"keep-bytes={101 * 10**6 - 1}")
        self.assertEqual(self.files(), set(names[-100:]) | new)

    def test_a_clip_that_is_being_written_is_not_deleted(self):
        recorder = self.recorder("keep-bytes=10000 post-roll=60000000000").push(film(200, 20))
        (event,) = recorder.events()
        self.wait_for_fragments(event["clip"], 80)
        self.run_once("keep-bytes=10000")
        self.assertIn(event["clip"], self.files())
        states = [state for name, state in recorder.end().news if name == event["clip"]]
        self.assertEqual(states, ["complete", "deleted"])


main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""A running site: its counts, events, storage, metrics and reloads."""

import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

from harness import GATE, PROGRAM, SiteCase, wait_for
from tpu_test import SOURCE, main, run

PROMTOOL = SOURCE / ".deps/promtool/promtool"
ODD_NAME = 'a/b "<i>" \\ é'


class Running(SiteCase):
    def test_totals_and_events_outlive_kill_9(self):
        self.write({"door": {"lines": GATE}})
        self.start()
        events = wait_for(lambda: self.get("/api/events"))
        self.stop(signal.SIGKILL)

        self.write({"door": {"lines": GATE, "interval": 0}})
        self.start()
        kept = self.get("/api/events")
        self.assertEqual(kept[-len(events) :], events)
        self.assertEqual(self.count("door"), [event["direction"] for event in kept].count("in"))
        self.assertEqual(sum(row["count"] for row in self.get("/api/hours")), len(kept))
        self.assertIn("storage", run(PROGRAM, self.file, status=1).stderr)

    def test_a_reload_touches_only_what_changed(self):
        cameras = {"door": {"lines": GATE}, "yard": {"lines": GATE}, "shed": {}}
        self.write(cameras)
        self.start()
        total = wait_for(lambda: self.count("yard"))
        done = self.camera("door")["inference"]["done"]

        for wrong in ({"max-rat": 1}, {"lines": "x: 1"}, {"model": "absent.onnx"}):
            self.write({"door": wrong})
            self.assertEqual(self.reload(), "Nothing was changed")
        self.assertEqual([camera["name"] for camera in self.get("/api/cameras")], list(cameras))

        self.write({"door": {"lines": "b: 0,0 1,1"}, "yard": {"lines": GATE, "interval": 0}})
        self.assertEqual(self.reload(), "started anew: 1.")
        door, yard = self.get("/api/cameras")
        self.assertGreaterEqual(door["inference"]["done"], done)
        self.assertEqual([count["line"] for count in door["counts"]], ["b"])
        self.assertEqual(yard["inference"]["done"], 0)
        self.assertGreaterEqual(self.count("yard"), total)

    def test_one_cameras_fault_stops_no_other(self):
        gone = {"uri": "rtsp://admin:hunter2@127.0.0.1:9/live?token=hunter2"}
        self.write({"gone": gone, "broken": {"model": "absent.onnx"}, "door": {"lines": GATE}})
        self.start()
        wait_for(lambda: self.count("door") and "error" in self.camera("broken"))
        self.assertEqual([c["online"] for c in self.get("/api/cameras")], [False, False, True])
        self.assertIn("absent.onnx", self.camera("broken")["error"])
        said = (self.fetch("/api/cameras") + self.fetch("/metrics")).decode()
        self.stop()
        self.assertNotIn("hunter2", said + "".join(self.log))

    def test_drawn_areas_last_until_the_file_changes_them(self):
        drawn = [["é 1", [[0.25, 0], [0.25, 1]]]]
        self.write({"door": {"lines": GATE}})
        written = self.file.read_bytes()
        self.start()
        self.assertEqual(self.ask("/api/cameras/door/lines", "PUT", json.dumps(drawn)).status, 200)
        self.stop(signal.SIGKILL)
        self.assertEqual(self.file.read_bytes(), written)

        self.start()
        self.assertEqual(wait_for(lambda: self.camera("door").get("lines")), drawn)
        for lines in ("other: 0,0 1,1", GATE):
            self.write({"door": {"lines": lines}})
            self.assertEqual(self.reload(), "started anew: 0.")
            self.assertEqual(self.camera("door")["lines"][0][0], lines.split(":")[0])

    def test_metrics_are_what_prometheus_reads(self):
        self.write({ODD_NAME: {"lines": GATE, "zones": 'z"1: 0,0,50%,100%'}})
        self.start()
        wait_for(lambda: self.get("/api/events?limit=9")[3:])
        text = self.fetch("/metrics").decode()
        camera = 'camera="a/b \\"<i>\\" \\\\ é"'
        self.assertIn(f"gst_tpu_camera_online{{{camera}}} 1\n", text)
        samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
        for name in (
            f'line_crossings_total{{{camera},line="gate",direction="in"}}',
            f'zone_passages_total{{{camera},zone="z\\"1",direction="in"}}',
            f'frames_total{{{camera},status="done"}}',
            *(f'cpu_seconds_total{{{camera},part="{p}"}}' for p in ("decoding", "model", "rest")),
        ):
            self.assertGreater(float(samples["gst_tpu_" + name]), 0, name)
        subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)

    def test_the_stored_sample_opens_whole(self):
        shutil.copytree(SOURCE / "tests/stored/site", self.folder, dirs_exist_ok=True)
        self.start()
        events = self.get("/api/events")
        self.assertEqual(events, json.loads((self.folder / "events.json").read_text()))
        self.assertEqual(self.get("/api/events?limit=1&before=" + events[0]["id"]), events[1:2])
        self.assertEqual(self.get("/api/events?camera=door&label=box"), events)
        self.assertEqual(self.get("/api/events?label=cat") + self.get("/api/events?camera=x"), [])
        counts = {count["name"]: count["in"] for count in self.camera("door")["counts"]}
        kinds = [(event.get("line") or event["zone"], event.get("direction")) for event in events]
        self.assertEqual(
            counts, {"gate": kinds.count(("gate", "in")), "drawn": kinds.count(("drawn", None))}
        )
        self.assertTrue(all(counts.values()))

    def test_old_events_go_with_their_recordings(self):
        shutil.copytree(SOURCE / "tests/stored/site", self.folder, dirs_exist_ok=True)
        with closing(sqlite3.connect(self.folder / "events/site.sqlite3")) as store, store:
            store.execute("UPDATE events SET time = datetime('now', '+1 day')")
            store.execute("UPDATE events SET time = '2020-01-01T00:00:00.000Z' WHERE number = 1")
        self.file.write_text(self.file.read_text() + "keep-time: 1d\n")
        self.start()
        events = json.loads((self.folder / "events.json").read_text())
        self.assertEqual(self.get("/api/events"), events[:-1])

    def test_a_newer_store_is_left_alone(self):
        self.write({"door": {}})
        (self.folder / "events").mkdir()
        with closing(sqlite3.connect(self.folder / "events/site.sqlite3")) as store:
            store.execute("PRAGMA user_version = 2")
        self.assertIn("has version 2", run(PROGRAM, self.file, status=1).stderr)


main()

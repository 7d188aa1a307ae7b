# SPDX-License-Identifier: LGPL-2.1-or-later
"""A running site: its counts, events, storage, metrics and reloads."""

import io
import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

from harness import GATE, PROGRAM, SiteCase, wait_for
from PIL import Image
from tpu_test import SOURCE, main, run

PROMTOOL = SOURCE / ".deps/promtool/promtool"
SERVER = SOURCE / "tests/check/support/camera_server.py"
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
        # A crossing that was counted in the instant of the kill may have its total and no event.
        ahead = self.count("door") - [event["direction"] for event in kept].count("in")
        self.assertIn(ahead, (0, 1))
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

    def test_a_pipeline_that_fails_while_it_plays_waits_for_its_retry(self):
        self.write({"door": {"hide-areas": "900,900,50,50"}, "yard": {"lines": GATE}})
        self.start()
        wait_for(lambda: "error" in self.camera("door") and self.count("yard"))
        self.assertFalse(self.camera("door")["online"])

    def test_totals_stay_with_their_names(self):
        def count():
            return {count["name"]: count["in"] for count in self.camera("door")["counts"]}

        other = GATE.replace("gate", "other")
        self.write({"door": {"lines": GATE, "tpuconvert": {"zones": "lawn: 0,0,60%,100%"}}})
        self.start()
        before = wait_for(lambda: all((counts := count()).values()) and counts)
        self.write({"door": {"lines": other}})
        self.reload()
        wait_for(lambda: count()["other"])
        self.stop()
        self.assertNotIn("counts=", "".join(self.log))

        away = {"uri": "rtsp://127.0.0.1:9/live", "lines": "new: 0,0 1,1"}
        self.write({"door": {**away, "tpuconvert": {"zones": "lawn: 0,0,60%,100%"}}})
        self.start()
        self.assertEqual(list(count()), ["lawn", "new"])
        self.ask("/api/cameras/door/lines", "PUT", json.dumps([["gate", [[0, 0], [1, 1]]]]))
        for name, total in before.items():
            self.assertGreaterEqual(count()[name], total)
        self.assertEqual(self.camera("door")["counts"][0]["classes"][0]["label"], "box")
        # No frame has come that could tell tputrack of the change.
        self.assertEqual(list(count()), ["lawn", "gate"])

    def test_a_file_is_played_again_without_a_break(self):
        self.write({"door": {"lines": GATE}})
        self.start()
        wait_for(lambda: self.count("door"))
        seen = []
        wait_for(lambda: seen.append(self.camera("door")) or seen[-1]["counts"][0]["in"] > 1)
        self.assertTrue(all(camera["online"] for camera in seen))
        done = [camera["inference"]["done"] for camera in seen]
        self.assertEqual(done, sorted(done))

    def test_a_camera_that_goes_and_returns_in_another_size(self):
        def serve(*words):
            line = ["/usr/bin/python3", SERVER, "--mute=1", "--password=hunter2", *words]
            server = self.enterContext(subprocess.Popen(line, stdout=subprocess.PIPE))
            self.addCleanup(server.kill)
            return server, int(server.stdout.readline())

        def has_width(width):
            picture = self.fetch("/api/cameras/door/picture")
            return picture and Image.open(io.BytesIO(picture)).width == width

        server, port = serve()
        door = {"uri": f"rtsp://admin:hunter2@127.0.0.1:{port}/live", "retry-interval": "300ms"}
        self.write({"door": door})
        self.start()
        wait_for(lambda: has_width(128) and self.get("/api/events"))
        server.kill()
        server.wait()
        wait_for(lambda: not self.camera("door")["online"])
        server, _ = serve(f"--port={port}", "--scale=2")
        wait_for(lambda: has_width(256) and self.camera("door")["online"])

        server.send_signal(signal.SIGSTOP)
        self.write({"door": {**door, "max-rate": 5}})
        self.assertEqual(self.reload(), "started anew: 1.")
        self.stop()
        self.assertNotIn("hunter2", "".join(self.log))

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

    def test_with_regions_zones_the_model_looks_where_one_draws(self):
        self.write({"door": {"regions": "zones"}})
        self.start()
        lawn = [["lawn", [[0, 0], [0.6, 0], [0.6, 1], [0, 1]]]]
        self.ask("/api/cameras/door/zones", "PUT", json.dumps(lawn))
        wait_for(lambda: self.count("door"))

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

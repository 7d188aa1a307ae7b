# SPDX-License-Identifier: LGPL-2.1-or-later
"""What consumers get from a real broker, and what a running Home Assistant makes of it."""

import json
import signal
import sys
import tempfile
import unittest
from pathlib import Path

import gi
import numpy as np
from tpu_broker import Broker, find_port
from tpu_programs import Program, Server, limit_time
from tpu_test import DETECTOR, SOURCE, main, run

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
HUB_PYTHON = SOURCE / ".deps/home-assistant/bin/python"
ROOM, GATE = "room: 0,0,100%,100%", "gate: 50%,100% 50%,0"
STATE = "cameras/state/door/"
JPEG = b"\xff\xd8"


def zone(entered, left, inside):
    return {"in": entered, "out": left, "inside": inside, "moving": inside, "stationary": 0}


def picture(inside):
    return {"inside": inside, "moving": inside, "stationary": 0}


class Scene:
    """A live stream whose frames the test gives one by one, ten to a second."""

    def __init__(self, test, broker, middle, meta="stream-id=door", label="box", infer=""):
        labels = test.folder / "labels.txt"
        labels.write_text(f"{label}\n")
        self.pipeline = Gst.parse_launch(
            "appsrc name=source is-live=true format=time "
            "caps=video/x-raw,format=RGB,width=320,height=192,framerate=10/1 ! "
            f"tpuinfer model={DETECTOR} labels={labels} mode=sync {infer} ! {middle} ! "
            f"tpumeta name=meta mqtt-uri={broker.uri} {meta} ! appsink name=sink sync=false"
        )
        self.get, self.count = self.pipeline.get_by_name, 0
        test.addCleanup(self.stop)
        self.pipeline.set_state(Gst.State.PLAYING)

    def show(self, *places):
        """Each place is the left edge of a white box, or None for a frame without one."""
        for left in places:
            frame = np.zeros((192, 320, 3), np.uint8)
            if left is not None:
                frame[64:128, left : left + 64] = 255
            buffer = Gst.Buffer.new_wrapped(frame.tobytes())
            buffer.pts, self.count = self.count * Gst.SECOND // 10, self.count + 1
            self.get("source").emit("push-buffer", buffer)
            assert self.get("sink").emit("try-pull-sample", 60 * Gst.SECOND)

    def show_until(self, broker, consumer, condition, left):
        """For what the element does at the first frame after the broker has answered it."""
        while not condition():
            self.show(left)
            broker.publish("mark", self.count)
            consumer.wait_for_value("mark", b"%d" % self.count)

    def stop(self):
        self.pipeline.set_state(Gst.State.NULL)


class Case(unittest.TestCase):
    def setUp(self):
        limit_time(self, 120)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.broker = Broker(self)
        self.seen = self.broker.listen()

    def track(self, zones=ROOM, more="", **options):
        middle = f'tputrack name=track zones="{zones}" lines="{GATE}" {more}'
        return Scene(self, self.broker, middle, **options)


class Topics(Case):
    def test_each_event_is_a_message_and_state_is_sent_on_change(self):
        scene = self.track()
        scene.show(*range(40, 220, 10))
        self.seen.wait_for_value(STATE + "line/gate/box", {"in": 1, "out": 0})
        self.seen.wait_until(lambda: len(self.seen.values("cameras")) == scene.count)
        self.seen.wait_until(lambda: len(self.seen.values("cameras/events/door")) == 3)
        frame = ("version", "stream", "frame", "width", "height")
        self.assertEqual(
            self.seen.values("cameras/events/door"),
            [
                {**event, **{key: line[key] for key in frame}}
                for line in self.seen.values("cameras")
                for event in line.get("events", [])
            ],
        )
        self.assertEqual(self.seen.values(STATE + "zone/room"), [zone(1, 0, 1)])
        self.assertEqual(self.seen.under("homeassistant/"), {})

        scene.stop()
        self.seen.wait_for_value("cameras/availability/door", b"offline")
        self.assertEqual(scene.get("meta").props.mqtt_stats["delivered"], scene.count)
        self.assertEqual(
            self.broker.listen().under("cameras/"),
            {
                "availability/door": b"offline",
                "state/door/all": picture(0),
                "state/door/class/box": picture(0),
                "state/door/zone/room": zone(1, 0, 0),
                "state/door/zone/room/box": zone(1, 0, 0),
                "state/door/line/gate": {"in": 1, "out": 0},
                "state/door/line/gate/box": {"in": 1, "out": 0},
            },
        )

    def test_a_class_outlasts_skipped_frames_and_a_miss(self):
        meta = "stream-id=door events-only=true"
        scene = Scene(self, self.broker, "identity", meta, infer="interval=2")
        for places in ([40, 40], [None] * 6, [40, 40], [None] * 6):
            scene.show(*places)
            self.seen.wait_for_value(STATE + "class/box", picture(1))
            self.assertEqual(self.broker.listen().last[STATE + "class/box"], picture(1))
        scene.show(*[None] * 4)
        self.seen.wait_for_value(STATE + "class/box", picture(0))
        self.assertEqual(self.seen.values(STATE + "class/box"), [picture(1), picture(0)])

    def test_a_new_broker_gets_the_state_again(self):
        scene = self.track(meta="stream-id=door home-assistant=true")
        scene.show(40)
        self.seen.wait_for_value(STATE + "zone/room", zone(1, 0, 1))
        self.broker.process.send_signal(signal.SIGSTOP)
        scene.show(*range(50, 220, 10))
        self.broker.stop(signal.SIGKILL)
        seen = Broker(self, self.broker.port).listen()
        seen.wait_for_value(STATE + "zone/room", zone(1, 0, 1))
        seen.wait_for_value(STATE + "line/gate", {"in": 1, "out": 0})
        seen.wait_until(lambda: seen.under("homeassistant/device/"))

    def test_a_zone_that_goes_is_cleared_even_between_runs(self):
        self.broker.publish(STATE + "zone/old", json.dumps(zone(4, 3, 1)), "-r")
        self.broker.publish(STATE + "class/cat", json.dumps(picture(2)), "-r")
        self.broker.publish(STATE + "note/mine", "kept", "-r")
        self.seen.wait_for_value(STATE + "note/mine", b"kept")
        scene = self.track()

        def is_corrected():
            return "old" not in self.zones() and self.seen.last[STATE + "class/cat"] == picture(0)

        scene.show_until(self.broker, self.seen, is_corrected, 40)
        scene.get("track").props.zones = "hall: 0,0,100%,100%"
        scene.show(40, 40)
        self.seen.wait_until(lambda: self.zones() == {"hall", "hall/box"})
        self.assertEqual(self.broker.listen().last[STATE + "note/mine"], b"kept")

    def zones(self):
        return set(self.seen.under(STATE + "zone/"))

    def test_a_new_stream_id_leaves_the_old_one_empty(self):
        scene = self.track()
        scene.show(40)
        scene.get("meta").props.stream_id = "a/+"
        scene.show(40)
        self.seen.wait_for_value("cameras/state/a%2F%2B/zone/room", zone(1, 0, 1))
        self.seen.wait_for_value(STATE + "zone/room", zone(1, 0, 0))

    def test_access_rules_for_lines_alone_cost_one_warning_and_no_line(self):
        broker = Broker(self, rules="topic cameras\ntopic cameras/availability/#\n")
        line = (
            f"videotestsrc num-buffers=5 pattern=white ! tpuinfer model={DETECTOR} ! tputrack ! "
            f"tpumeta mqtt-uri={broker.uri} ! fakesink"
        )
        done = run("gst-launch-1.0", *line.split())
        warnings = [text for text in (done.stdout + done.stderr).splitlines() if "WARNING" in text]
        self.assertEqual(len(warnings), 1)
        self.assertIn("Check its access rules", warnings[0])

    def test_the_device_is_announced_again_when_home_assistant_starts(self):
        self.track(meta="stream-id=door home-assistant=true").show(40)
        topic = "homeassistant/device/gsttpu-cameras-door/config"
        config = self.seen.wait_until(lambda: self.seen.last.get(topic))
        self.assertNotIn("picture", config["components"])
        self.broker.publish("homeassistant/status", "online")
        self.seen.wait_until(lambda: self.seen.values(topic) == [config, config])

    def test_no_picture_gets_past_an_overlay_that_hides(self):
        record = f"! tpurecord location={self.folder}/events"
        for name, more in (
            ("late", f"{record} ! tpuoverlay hide=box"),
            ("early", f"! tpuoverlay hide=box {record} ! queue"),
        ):
            scene = self.track(more=more, meta=f"stream-id={name} home-assistant=true")
            scene.show(40, 40)
            scene.get("source").emit("end-of-stream")
            scene.pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
        self.seen.wait_until(lambda: self.seen.under("cameras/picture/"))
        pictures = self.broker.listen().under("cameras/picture/")
        files = [path.read_bytes() for path in self.folder.glob("events/*/*.jpg")]
        self.assertEqual((list(pictures), len(files)), (["early"], 2))
        self.assertIn(pictures["early"], files)

    def test_wrong_settings_are_found_before_it_connects(self):
        for settings, cause in (
            ("home-assistant=true", "but mqtt-uri is not"),
            ("mqtt-uri=mqtt://127.0.0.1", "has no topic"),
        ):
            pipeline = Gst.parse_launch(f"fakesrc ! tpumeta {settings}")
            self.assertEqual(pipeline.set_state(Gst.State.READY), Gst.StateChangeReturn.FAILURE)
            error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR).parse_error()[0]
            self.assertIn(cause, error.message)
            pipeline.set_state(Gst.State.NULL)


class Cameras(Case):
    def launch(self, uri):
        line = (
            f"gst-launch-1.0 tpucamerasrc uri={uri} retry-interval=100000000 ! "
            f"tpuinfer model={DETECTOR} max-rate=5 ! tputrack zones=room:0,0,100%,100% ! "
            f"tpurecord location={self.folder}/events ! "
            f"tpumeta mqtt-uri={self.broker.uri} home-assistant=true ! fakesink"
        )
        return Program(self, *line.split())

    def devices(self):
        return self.seen.under("homeassistant/device/")

    def test_two_without_a_stream_id_stay_apart_and_keep_their_ids(self):
        server, absent = Server(self, password="sesame", mute=1), find_port()
        door = self.launch(server.uri.replace("://", "://admin:sesame@"))
        yard = self.launch(f"rtsp://127.0.0.1:{absent}/live?channel=1&password=sesame")
        self.seen.wait_until(lambda: len(self.devices()) == 2)
        configs = {c["device"]["name"].split("-")[0]: c for c in self.devices().values()}
        config, other = (configs[f"127.0.0.1:{port}"] for port in (server.port, absent))
        name, availability = config["device"]["name"], config["availability_topic"]
        room = f"cameras/state/{name}/zone/room"
        self.seen.wait_for_value(availability, b"online")
        self.seen.wait_for_value(other["availability_topic"], b"offline")
        self.seen.wait_until(lambda: self.seen.last.get(room, {}).get("inside"))
        jpeg = config["components"]["picture"]["image_topic"]
        self.seen.wait_until(lambda: self.seen.last.get(jpeg, b"").startswith(JPEG))
        self.seen.wait_until(lambda: b"online" in self.seen.values("cameras/availability/tpumeta0"))

        server.stop(signal.SIGKILL)
        self.seen.wait_for_value(availability, b"offline")
        self.seen.wait_for_value(room, zone(1, 1, 0))
        self.seen.wait_for_value(f"cameras/state/{name}/all", picture(0))
        Server(self, server.port, password="sesame", mute=1)
        self.seen.wait_for_value(availability, b"online")
        self.seen.wait_until(lambda: self.seen.last[room]["in"] == 2)

        door.stop(signal.SIGKILL)
        yard.stop(signal.SIGKILL)
        self.seen.wait_for_value(availability, b"offline")
        # The next run cannot see the camera, and still empties what the killed one left.
        self.launch(server.uri.replace("://", "://admin:changed@"))
        self.seen.wait_for_value(room, zone(2, 1, 0))
        self.assertEqual(len(self.devices()), 2)
        self.assertNotIn("sesame", str(self.seen.messages))


class Hub(Program):
    """`states` has the state of each (device, entity)."""

    def __init__(self, test):
        script = SOURCE / "tests/check/support/home_assistant_hub.py"
        words = HUB_PYTHON, "-I", script, test.folder, test.broker.port
        super().__init__(test, *words, stderr=sys.stderr, LD_PRELOAD="")
        self.states = {}

    def wait_until(self, condition):
        while not condition():
            news = json.loads(self.wait_for(""))
            assert "complaint" not in news, news["complaint"]
            self.states[tuple(news["entity"])] = news["state"]

    def wait_for_states(self, device, states):
        self.wait_until(lambda: all(self.states.get((device, n), 0) == states[n] for n in states))


@unittest.skipUnless(HUB_PYTHON.exists(), "Home Assistant is not installed")
class Assistant(Case):
    def test_it_shows_the_camera_and_follows_it(self):
        device, label = "Tür/1 #", 'a "{{ b }}"/+'
        names = "a b", "a_b", "a_20b", "a/b", "厨房"
        scene = self.track(
            ";".join(f"{name}: 0,0,100%,100%" for name in names),
            f"! tpurecord location={self.folder}/events",
            meta=f'stream-id="{device}" home-assistant=true',
            label=label,
        )
        scene.show(40)
        hub = Hub(self)
        hub.wait_for_states(device, {"All occupancy": "on", "gate in": "0"})
        scene.show(*range(50, 220, 10))
        wanted = {f"{name} {label} count": "1" for name in names}
        wanted |= {f"{name} occupancy": "on" for name in names}
        wanted |= {"gate in": "1", "gate out": "0", f"gate {label} in": "1", "a/b entries": "1"}
        hub.wait_for_states(device, {**wanted, f"{label} count": "1"})
        scene.show_until(self.broker, self.seen, lambda: self.seen.under("cameras/picture/"), 210)
        hub.wait_until(lambda: str(hub.states.get((device, "Last picture"))).startswith(JPEG.hex()))

        scene.get("track").props.zones = "a b: 0,0,100%,100%"
        scene.show(*[None] * 15)
        hub.wait_for_states(device, {"a_b count": None, "a b occupancy": "off", "All count": "0"})
        scene.show_until(
            self.broker, self.seen, lambda: "_5f" not in str(self.seen.under("home")), None
        )
        scene.stop()
        hub.wait_for_states(device, {"gate in": "unavailable"})


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""tpucamerasrc on real servers on loopback, which are killed, paused and restarted."""

import base64
import itertools
import re
import signal
import socket
import sys
import time
from urllib.parse import quote

from cable import Cable
from tpu_broker import Broker, find_port
from tpu_programs import Server
from tpu_test import main, run
from watched import QUICK, REPORT, Case, Gst, Watched, watch

PASSWORD = "Zq7@x/9#k%w"
ROOM = 'zones="room: 0,0,100%,100%"'


def with_user(server, user):
    return server.uri.replace("://", f"://{user}@")


class Outages(Case):
    def test_it_returns_with_another_size_and_codec_and_counts_on(self):
        server = Server(self)
        door = watch(self, server.uri, track=ROOM)
        door.wait_for_event("enter")
        self.assertEqual((door.stat("state"), door.stat("codec")), ("online", "h264"))

        server.stop(signal.SIGKILL)
        last = door.wait_for_event("end")
        room = last["counts"][0]
        self.assertEqual((room["inside"], room["in"], room["out"]), (0, 1, 1))
        door.wait_until(lambda: door.stat("failures") >= 3)
        self.assertEqual((door.stat("state"), door.stat("rate")), ("offline", 0))

        Server(self, server.port, codec="h265", scale=2)
        door.wait_for_box(128)
        door.wait_until(lambda: door.stat("rate") > 0 and len(door.events("enter")) == 2)
        door.end()
        self.assertEqual([door.stat(n) for n in ("reconnections", "codec")], [1, "h265"])
        self.assertGreater(min(door.stat("receive-cpu-time"), door.stat("decode-cpu-time")), 0)
        times = [line["pts"] for line in door.lines]
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual([event["count"] for event in door.events("enter")], [1, 2])

    def test_a_camera_that_falls_silent_is_tried_again(self):
        server = Server(self)
        door = watch(self, server.uri, "timeout=1000000000")
        door.wait_for_box()
        server.process.send_signal(signal.SIGSTOP)
        door.wait_for_warning("fallen silent")
        door.wait_for_warning("does not answer")
        server.process.send_signal(signal.SIGCONT)
        door.wait_until(lambda: door.stat("reconnections") >= 1)
        door.wait_for_box()

    def test_an_absent_camera_holds_up_nothing(self):
        port, yard = find_port(), Server(self)
        both = Watched(
            self,
            f"tpucamerasrc name=camera uri=rtsp://127.0.0.1:{port}/live {QUICK} ! "
            f"{REPORT.format('', 'stream-id=door')} sync=true "
            f"tpucamerasrc name=yard uri={yard.uri} ! {REPORT.format('', 'stream-id=yard')} sync=true",
        )
        both.wait_until(lambda: both.pipeline.get_state(0)[1] == Gst.State.PLAYING)
        both.wait_for_line(lambda line: line["stream"] == "yard")
        both.wait_until(lambda: both.stat("failures") >= 3 and both.warnings)
        self.assertEqual(len(both.warnings), 1)
        self.assertIn(f"The camera 127.0.0.1:{port} is offline", both.warnings[0].message)
        Server(self, port)
        both.wait_for_line(lambda line: line["stream"] == "door" and line["objects"])
        self.assertEqual(both.pipeline.get_by_name("yard").props.stats["failures"], 0)
        both.end()

    def test_it_pauses_and_starts_again(self):
        door = watch(self, Server(self).uri)
        for state in (Gst.State.PAUSED, Gst.State.READY, Gst.State.NULL):
            door.wait_for_box()
            door.pipeline.set_state(state)
            frames = door.stat("frames")
            door.pipeline.set_state(Gst.State.PLAYING)
            door.wait_until(lambda frames=frames: door.stat("frames") > frames + 2)
        door.end()

    def test_it_is_not_blamed_for_an_element_that_holds_a_frame(self):
        """Packets may give no picture for 30 s and two timeouts. The frame is held for longer."""
        source = f"tpucamerasrc name=camera uri={Server(self, mute=1).uri} timeout=500000000"
        door = Watched(self, f"{source} ! fakesink")
        door.wait_until(lambda: door.stat("frames"))
        held = []

        def hold(*_):
            time.sleep(31.5)
            held.append(door.stat("frames"))
            return Gst.PadProbeReturn.REMOVE

        door.camera.get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, hold)
        door.wait_until(lambda: held and door.stat("frames") > held[0])
        door.end()
        self.assertEqual([w.message for w in door.warnings if "no picture" in w.message], [])

    def test_an_absent_device_is_tried_again(self):
        for rest in ("fakesink", "compositor ! fakesink", "video/x-raw,format=RGB ! fakesink"):
            source = f"tpucamerasrc name=camera uri=v4l2://{self.folder}/video0 {QUICK}"
            door = Watched(self, f"{source} ! {rest} sync=true")
            door.wait_for_warning(f"{self.folder}/video0")
            door.wait_until(lambda door=door: door.pipeline.get_state(0)[1] == Gst.State.PLAYING)
            door.end()

    def test_the_application_ends_a_camera_that_never_came(self):
        watch(self, f"rtsp://127.0.0.1:{find_port()}/live").end()
        with socket.create_server(("127.0.0.1", 0)) as mute:
            for scheme in ("rtsp", "http"):
                door = watch(self, f"{scheme}://127.0.0.1:{mute.getsockname()[1]}/live")
                with mute.accept()[0]:
                    door.end()
                self.assertEqual(door.lines, [])

    def test_mqtt_says_whether_the_camera_is_there(self):
        broker, port, topic = Broker(self), find_port(), "cameras/availability/door"
        seen = broker.listen()
        watch(self, f"rtsp://127.0.0.1:{port}/live", meta=f"stream-id=door mqtt-uri={broker.uri}")
        seen.wait_for_value(topic, b"offline")
        for _ in range(2):
            server = Server(self, port)
            seen.wait_for_value(topic, b"online")
            server.stop(signal.SIGKILL)
            seen.wait_for_value(topic, b"offline")
        # "online" is said again if the broker's echo of "offline" comes after it.
        changes = [value for value, _ in itertools.groupby(seen.values(topic))]
        self.assertEqual(changes, [b"offline", b"online"] * 2 + [b"offline"])


class Kinds(Case):
    def check_return(self, user, n_frames, **options):
        server = Server(self, **options)
        door = watch(self, with_user(server, user) if user else server.uri)
        door.wait_for_box()
        door.wait_until(lambda: door.stat("frames") > n_frames or door.stat("failures"))
        self.assertEqual((door.stat("reason"), door.stat("codec")), ("", options["codec"]))
        server.stop(signal.SIGKILL)
        door.wait_for_event("end")
        Server(self, server.port, scale=2, **options)
        door.wait_for_box(128)
        door.end()

    def test_mjpeg_comes_back(self):
        self.check_return("admin:sesame", 5, kind="mjpeg", codec="jpeg", password="sesame")

    def test_hls_comes_back(self):
        self.check_return(None, 45, kind="hls", codec="h264")

    def test_hls_with_a_password_comes_back(self):
        self.check_return("admin:sesame", 45, kind="hls", codec="h264", password="sesame")

    def test_a_camera_without_tcp(self):
        uri = Server(self, udp=1, mute=1).uri
        for scheme in "rtsp", "rtspu":
            watch(self, uri.replace("rtsp", scheme)).wait_for_box()

    def test_frames_carry_the_clock_of_the_camera(self):
        door = Watched(self, f"tpucamerasrc uri={Server(self, mute=1).uri} ! fakesink name=sink")
        sink, ntp = door.pipeline.get_by_name("sink"), Gst.Caps.from_string("timestamp/x-ntp")

        def has_clock():
            sample = sink.props.last_sample
            return sample and sample.get_buffer().get_reference_timestamp_meta(ntp)

        door.wait_until(has_clock)


class Passwords(Case):
    def test_a_wrong_one_says_so_and_the_file_corrects_it(self):
        path = self.folder / "password"
        for options in ({}, {"kind": "mjpeg", "codec": "jpeg"}):
            server = Server(self, password=PASSWORD, **options)
            watch(self, server.uri).wait_for_warning("wants a user name and a password")
            path.write_text("wrong\n")
            door = watch(self, with_user(server, "admin"), f"password-file={path}")
            door.wait_for_warning("refuses the user name or the password")
            refused = Gst.ResourceError.quark(), Gst.ResourceError.NOT_AUTHORIZED
            self.assertTrue(door.warnings[-1].matches(*refused))
            path.write_text(f"\ufeff{PASSWORD}\r\n")
            door.wait_for_box()
            door.end()

    def test_a_wrong_one_is_not_sent_often_enough_to_lock_the_account(self):
        cable = Cable(self, Server(self, password=PASSWORD).port)
        door = Watched(
            self, f"tpucamerasrc name=camera uri={with_user(cable, 'admin:wrong')} ! fakesink"
        )
        door.wait_for_warning("refuses the user name or the password")
        self.assertEqual(cable.requests.count(b"Authorization:"), 2)

    def test_it_appears_nowhere(self):
        # The application sets the property, since GStreamer logs a launch line as it is.
        program = """if True:
            import sys
            from gi.repository import Gst
            Gst.init(None)
            pipeline = Gst.parse_launch("tpucamerasrc name=camera timeout=30000000000 ! fakesink")
            camera = pipeline.get_by_name("camera")
            camera.props.uri = sys.argv[1]
            pipeline.set_state(Gst.State.PLAYING)
            while camera.props.stats["state"] not in ("online", "offline"):
                if message := pipeline.get_bus().timed_pop(Gst.SECOND // 20):
                    print(message.get_structure() and message.get_structure().to_string())
            print(camera.props.uri, camera.props.display_name, camera.props.stats.to_string())
            print(Gst.debug_bin_to_dot_data(pipeline, Gst.DebugGraphDetails.VERBOSE))
            pipeline.set_state(Gst.State.NULL)
        """
        log = self.folder / "log"
        basic = base64.b64encode(b"admin:Zq7").decode()
        for options in ({}, {"basic": 1}, {"kind": "mjpeg", "codec": "jpeg"}):
            server = Server(self, password=PASSWORD, **options)
            for typed, state in ((quote(PASSWORD, safe=""), "online"), ("Zq7#no", "offline")):
                uri = with_user(server, f"admin:{typed}")
                debug = (
                    "GST_DEBUG=7,GST_REGISTRY:0,GST_CAPS:0,structure:0,GST_REFCOUNTING:0,default:0",
                    f"GST_DEBUG_FILE={log}",
                )
                done = run("env", *debug, sys.executable, "-W", "ignore", "-c", program, uri)
                text = done.stdout + done.stderr + log.read_text(errors="replace")
                self.assertIn(f"{server.uri} 127.0.0.1:{server.port} ", done.stdout)
                self.assertIn(f"state=(string){state}", done.stdout)
                self.assertIn("gsttpucamera", text)
                self.assertEqual(re.findall("Zq7.*", text), [])
                self.assertEqual(re.findall(f".*{basic}", text), [])

    def test_one_in_the_path_is_in_no_message(self):
        door = watch(self, Server(self).uri + "/user=admin&password=Zq7secret")
        door.wait_for_warning("offline")
        self.assertNotIn(
            "Zq7", " ".join([*door.texts, door.warnings[0].message, door.camera.props.uri])
        )


if __name__ == "__main__":
    main()

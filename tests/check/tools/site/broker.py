# SPDX-License-Identifier: LGPL-2.1-or-later
"""A site whose cameras share a broker."""

from harness import GATE, PROGRAM, SiteCase
from tpu_broker import Broker
from tpu_programs import limit_time
from tpu_test import main, run


class Publishing(SiteCase):
    def test_each_camera_is_a_device(self):
        limit_time(self, 120)
        broker = Broker(self)
        seen = broker.listen()
        cameras = {"door": {"lines": GATE}, "yard": {"lines": GATE}}
        self.write(cameras, **{"mqtt-uri": broker.uri, "home-assistant": True})
        self.start()
        for name in cameras:
            state, picture = f"cameras/state/{name}/line/gate", f"cameras/picture/{name}"
            seen.wait_until(lambda t=state, p=picture: p in seen.last and seen.last[t]["in"])
            config = seen.last[f"homeassistant/device/gsttpu-cameras-{name}/config"]
            self.assertEqual(config["components"]["line-gate-in"]["state_topic"], state)
            self.assertEqual(config["components"]["picture"]["image_topic"], picture)
            self.assertEqual(seen.last[config["availability_topic"]], b"online")

    def test_check_finds_wrong_settings(self):
        for settings, cause in (
            ({"home-assistant": True}, "but mqtt-uri is not"),
            ({"home-assistant": True, "mqtt-uri": "mqtt://127.0.0.1"}, "has no topic"),
        ):
            self.write({"door": {}}, **settings)
            self.assertIn(cause, run(PROGRAM, "--check", self.file, status=1).stderr)


if __name__ == "__main__":
    main()

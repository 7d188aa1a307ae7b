# SPDX-License-Identifier: LGPL-2.1-or-later
"""Who the site answers, and what it never serves."""

import io
import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from harness import GATE, PATIENCE, SiteCase, wait_for
from PIL import Image
from tpu_test import main

LINES = "/api/cameras/door/lines"
LINE = json.dumps([["a", [[0, 0], [1, 1]]]])


def has_stripes(jpeg):
    """Whether the box's black stripes show. What is drawn is in colour, and they are grey."""
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB"), int)
    dark, bright = pixels.max(axis=2) < 90, pixels.min(axis=2) > 170
    return (bright[:-2] & dark[1:-1] & bright[2:]).sum() > 100


class Guard(SiteCase):
    def test_other_sites_can_neither_read_nor_change(self):
        self.write({"door": {"interval": 0}}, hosts="cams.example")
        self.start()
        for headers in (
            {"Host": f"evil.example:{self.port}"},
            {"Host": "127.0.0.1.evil.example"},
            {"Origin": "http://evil.example"},
            {"Origin": f"http://127.0.0.1:{self.port + 1}"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "cross-site"},
            {"Sec_Fetch_Site": "same-site"},
        ):
            with self.subTest(headers):
                self.assertEqual(self.ask("/api/cameras", **headers).status, 403)
                self.assertEqual(self.ask(LINES, "PUT", LINE, **headers).status, 403)
        self.assertEqual(self.camera("door")["counts"], [])
        for host in (f"localhost:{self.port}", f"[::1]:{self.port}", "cams.example"):
            response = self.ask(LINES, "PUT", LINE, Host=host, Origin=f"http://{host}")
            self.assertEqual(response.status, 200)
        self.assertIn("frame-ancestors 'none'", self.ask("/").headers["Content-Security-Policy"])

    def test_every_address_needs_the_password(self):
        (self.folder / "secret").write_text("sésame: 1\r\n", "utf-8-sig")
        self.write({"door": {"interval": 0}}, **{"password-file": "secret"})
        self.start()
        paths = ("/", "/page.js", "/metrics", "/api/cameras", "/api/events", "/api/hours")
        for self.password, status in ((None, 401), ("sésame", 401), ("sésame: 1", 200)):
            self.assertEqual([self.ask(path).status for path in paths], [status] * len(paths))
            self.assertEqual(self.ask(LINES, "PUT", LINE).status, status)
        self.password = "wrong"
        self.assertIn(429, [self.ask("/").status for _ in range(45)])

    def test_only_areas_can_be_changed(self):
        self.write({"door": {"interval": 0}})
        self.start()
        for name in ("model", "uri", "hide-areas", "location", "lines/x"):
            self.assertEqual(self.ask(f"/api/cameras/door/{name}", "PUT", LINE).status, 404)
        for body in (
            "",
            "gate: 0,0 1,1",
            '{"model": "x"}',
            '[["a", [[0, 0]]]]',
            '[["a", [[0, 0], [2, 1]]]]',
            '[["a: 0,0 1,1; b", [[0, 0], [1, 1]]]]',
            r'[["\ud800", [[0, 0], [1, 1]]]]',
            r'[["a\u0000b", [[0, 0], [1, 1]]]]',
            "[]" + LINE,
            "[" * 4000,
            "[" * 100_000,
        ):
            self.assertEqual(self.ask(LINES, "PUT", body).status, 400, body[:50])
        self.assertEqual(self.camera("door")["counts"], [])
        spelled_out = r' [ ["\ud83d\udeAA\u732b\"", [[0, 0], [1.0, 5e-1]] ] ]'
        self.assertEqual(self.ask(LINES, "PUT", spelled_out + "\r\n").status, 200)
        self.assertEqual([count["line"] for count in self.camera("door")["counts"]], ['🚪猫"'])

    def get_peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])

    def test_requests_are_bounded(self):
        self.write({"door": {"interval": 0}})
        self.start()
        wait_for(lambda: self.camera("door")["inference"]["skipped"])
        peak = self.get_peak_memory()
        self.assertEqual(self.ask(LINES, "PUT", " " * 200_000).status, 413)
        self.assertEqual(self.ask(LINES, "PUT", Content_Length="-5").status, 413)
        self.assertEqual(self.ask(LINES, "PUT", iter([LINE.encode()])).status, 411)
        self.assertEqual(self.ask("/", Range="bytes=" + "0-," * 999 + "0-").body, self.fetch("/"))
        for start in (
            b"GET / HTTP/1.1\r\nA: ",
            b"PUT / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n",
        ):
            with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as endless:
                self.assertRaises(ConnectionError, endless.sendall, start + b"a" * 80_000_000)
        self.assertLess(self.get_peak_memory() - peak, 60_000_000)

        descriptors = Path(f"/proc/{self.process.pid}/fd")
        usual = len(list(descriptors.iterdir()))
        with ExitStack() as idle:
            for _ in range(400):
                idle.enter_context(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
            self.assertEqual(self.ask("/").status, 200)
            wait_for(lambda: len(list(descriptors.iterdir())) < usual + 140)
        wait_for(lambda: len(list(descriptors.iterdir())) < usual + 10)

    def test_no_path_leaves_the_storage(self):
        self.write({"x/../../door": {}})
        self.start()
        event = wait_for(lambda: self.get("/api/events"))[-1]
        address = f"/api/events/{event['id']}"
        picture = wait_for(lambda: self.fetch(address + "/snapshot"))
        wait_for(lambda: self.fetch(address + "/clip"))
        part = self.ask(address + "/snapshot", Range="bytes=0-1")
        self.assertEqual((part.status, part.body), (206, picture[:2]))
        for path in (
            "/../site.yaml",
            "/%2e%2e%2fsite.yaml",
            "/events/site.sqlite3",
            "/api/events/..%2f..%2fsite.yaml/clip",
            address + "/camera",
        ):
            self.assertIn(self.ask(path).status, (400, 404), path)

        self.write({"x/../../door": {"interval": 0}})
        self.reload()
        clip = self.folder / "events" / event["clip"]
        self.assertTrue(clip.resolve().is_relative_to(self.folder.resolve() / "events"))
        large = np.random.default_rng(1).bytes(1_000_000)
        clip.write_bytes(large)
        self.assertEqual(self.fetch(address + "/clip"), large)
        self.assertEqual(self.ask(address + "/clip", Range="bytes=300000-").body, large[300000:])
        clip.unlink()
        clip.symlink_to(self.file)
        self.assertEqual(self.ask(address + "/clip").status, 404)

    def test_with_hide_no_unhidden_picture_is_served(self):
        live = "/api/cameras/door/picture"
        self.write({"door": {"lines": GATE}})
        self.start()
        old = f"/api/events/{wait_for(lambda: self.get('/api/events'))[-1]['id']}"
        self.assertTrue(has_stripes(wait_for(lambda: self.fetch(old + "/snapshot"))))
        wait_for(lambda: (picture := self.fetch(live)) and has_stripes(picture))

        self.write({"door": {"lines": GATE, "hide": "box"}})
        self.reload()
        known = len(self.get("/api/events"))
        self.assertEqual([self.ask(old + end).status for end in ("/snapshot", "/clip")], [403] * 2)
        pictures = set()

        def has_seen_two_crossings():
            pictures.add(self.fetch(live))
            return len(self.get("/api/events")) >= known + 2 and len(pictures) > 10

        wait_for(has_seen_two_crossings)
        new = f"/api/events/{self.get('/api/events')[0]['id']}/snapshot"
        pictures.add(wait_for(lambda: self.fetch(new)))
        self.assertFalse(any(has_stripes(picture) for picture in pictures if picture))

    def test_nothing_is_drawn_until_somebody_looks(self):
        def list_threads():
            tasks = Path(f"/proc/{self.process.pid}/task")
            names = ""
            for task in tasks.iterdir():
                # A thread may end meanwhile.
                with suppress(OSError):
                    names += (task / "comm").read_text()
            return names

        self.write({"door": {}})
        self.start()
        wait_for(lambda: self.camera("door")["inference"]["done"] > 5)
        self.assertNotIn("preview", list_threads())
        wait_for(lambda: self.fetch("/api/cameras/door/picture"))
        self.assertIn("preview", list_threads())

        done = self.camera("door")["inference"]["done"]
        number = int(self.ask("/api/cameras/door/picture").headers["Picture-Number"])
        wait_for(lambda: self.camera("door")["inference"]["done"] > done + 20)
        # On a slow machine the last picture is too old by now, and none is given.
        later = self.ask("/api/cameras/door/picture").headers.get("Picture-Number", number)
        # One may have been in the making, and the request above asked for another.
        self.assertLessEqual(int(later), number + 2)


main()

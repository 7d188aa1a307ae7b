# SPDX-License-Identifier: LGPL-2.1-or-later
"""No password in a camera's or a server's address leaves the command."""

import configparser
import hashlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scratch import Scratch, ball, contents, launch, tool
from tpu_test import BUILD, DETECTOR, TOOL, lines_of, main, run

SECRET = "Zq7hunter"


class Camera(BaseHTTPRequestHandler):
    """Gives a picture for any path, but refuses one with "gone" in it, in words that quote it."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.path == "/endless":
            part = b"--part\r\nContent-Type: image/png\r\n\r\n" + self.server.picture + b"\r\n"
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=part")
            self.end_headers()
            self.wfile.write(part + b"--part--\r\n")
            return
        picture = b"" if "gone" in self.path else self.server.picture
        self.send_response(200 if picture else 404, f"Nothing at {self.path}")
        self.send_header("Content-Length", len(picture))
        self.end_headers()
        self.wfile.write(picture)


def streams(done):
    return [line["stream"] for line in lines_of(done.stdout)]


class Addresses(Scratch):
    def setUp(self):
        super().setUp()
        launch(f"{ball(1)} ! videoconvert ! pngenc ! filesink location=p.png")
        server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
        server.picture = Path("p.png").read_bytes()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.host = f"127.0.0.1:{server.server_port}"

    def assert_clean(self, *texts):
        for text in texts:
            self.assertNotIn("hunter", text.lower())

    def test_only_what_is_known_to_be_safe_is_shown(self):
        cases = {
            f"none://me:{SECRET}@cam:554/stream1": "none://cam:554/stream1'",
            f"none://{SECRET}@[::1]/Streaming/Channels/101": "[::1]/Streaming/Channels/101'",
            f"none://me:12/{SECRET}#2@@cam/live": "none://***#",
            f"none://cam/a?p=x@{SECRET}": "none://***#",
            f"none://me%3A{SECRET}%40cam/live": "none://***#",
            f"none://cam/me/{SECRET}/1234/ch1": "none://cam/***/ch1#",
            f"none://cam/video?u=me&p={SECRET}&channel=2": "none://cam/video?***&channel=2#",
            f"none://cam/user=me_password={SECRET}_channel=3.sdp": "none://cam/***_channel=3***#",
            f"none://cam/live#{SECRET}": "none://cam/live***#",
            f"none://cam/{SECRET}.mp4": "none://cam/***.mp4#",
            f"none:/me:{SECRET}@cam": "'***#",
            f"me:{SECRET}@cam/live": "'***': It is no file",
        }
        said = tool("run", DETECTOR, *cases, status=1).stderr
        self.assert_clean(said)
        lines = [line for line in said.splitlines() if "Cannot read" in line]
        for line, shown in zip(lines, cases.values(), strict=True):
            self.assertIn(shown, line)

    def test_results_names_checkpoints_and_logs(self):
        paths = [f"/{SECRET}.png", f"/a?x={SECRET}", f"/%5A{SECRET}/b", f"/gone/{SECRET}!"]
        uris = [f"http://{self.host}{path}" for path in paths]
        words = ("--annotate=out/drawn", "-o", "out/lines", "--checkpoint=out/c", "--json")
        env = os.environ | {"GST_DEBUG": "3,uri*:6,soup*:6,curl*:6"}
        done = run(TOOL, "run", DETECTOR, *uris, *words, status=1, env=env)
        self.assertIn("uridecodebin", done.stderr)
        self.assertIn("': Nothing at ***", done.stderr)
        self.assertEqual(len(contents("out/drawn")), 3)
        files = (name + data.decode("latin-1") for name, data in contents("out").items())
        self.assert_clean(done.stdout, done.stderr, *files)

    def test_an_address_in_the_wrong_place(self):
        uri = f"none://me:{SECRET}@cam/live"
        for words, status in [
            (["run", uri, "p.png", "--json"], 1),
            (["run", DETECTOR, f"--input={uri}", "--json"], 1),
            (["inspect", f"kserve://me:{SECRET}@{self.host}/m", "--json"], 1),
            (["bench", DETECTOR, uri, "--json"], 2),
            ([uri], 2),
        ]:
            done = tool(*words, status=status)
            self.assert_clean(done.stdout, done.stderr)

    def test_the_example_repeats_nothing_that_a_camera_says(self):
        words = [BUILD / "examples/apps/cameras", DETECTOR, f"http://{self.host}/gone/{SECRET}"]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as app:
            said = app.stderr.readline()
            app.terminate()
        self.assertIn("(404)", said)
        self.assert_clean(said)

    def test_channels_stay_apart_and_keep_their_names(self):
        paths = ("/front", "/back", "/video?channel=1", "/video?channel=2", "/a?password=1")
        uris = [f"http://{self.host}{path}" for path in paths]
        uris += [f"http://{user}:x@{self.host}/live" for user in ("one", "two")]
        names = streams(tool("run", DETECTOR, *uris, "--annotate=out"))
        self.assertEqual((len(set(names)), len(contents("out"))), (7, 7))
        again = streams(tool("run", DETECTOR, uris[1], uris[4] + "2", "--annotate=out"))
        self.assertEqual((again, len(contents("out"))), ([names[1], names[4]], 7))

        # Without the key, a tag confirms no guess.
        key = Path(os.environ["XDG_STATE_HOME"], "gst-tpu/names.key")
        self.assertEqual(key.stat().st_mode & 0o777, 0o600)
        key.unlink()
        self.assertNotEqual(streams(tool("run", DETECTOR, uris[1])), [names[1]])

    def test_a_cameras_log_is_kept_and_a_downloads_is_replaced(self):
        def count_after(source, status=0, shell=()):
            run(*shell, TOOL, "run", DETECTOR, source, "-o", "log", status=status)
            return len(lines_of(Path("log").read_text(encoding="utf-8")))

        self.assertEqual(count_after(f"http://{self.host}/endless"), 1)
        with open("log", "a", encoding="utf-8") as log:
            log.write('{"version":1,"str')
        self.assertEqual(count_after(f"http://{self.host}/endless"), 2)
        self.assertEqual(count_after(f"http://{self.host}/gone", 1), 2)
        self.assertEqual(count_after("none://cam/live", 1), 2)
        self.assertEqual(count_after("fd://0", shell=("sh", "-c", 'cat p.png | "$@"', "sh")), 3)
        self.assertEqual(count_after(f"http://{self.host}/door.png"), 1)
        self.assertEqual(count_after("p.png"), 1)
        self.assertEqual(count_after("missing.png", 1), 0)

    def test_a_checkpoint_that_knows_whole_uris_resumes(self):
        def digest(data):
            return hashlib.blake2b(data, digest_size=32).hexdigest()

        uri = f"http://{self.host}/door.png"
        words = ("run", DETECTOR, uri, "--annotate=out", "-o", "lines", "--checkpoint=c", "--json")
        tool(*words)
        (copy,) = Path("out").iterdir()
        shutil.move(copy, "out/door.png")
        values = configparser.ConfigParser()
        values.read("c")
        del values["media"]["uri-names"]
        values["gst-tpu checkpoint"]["inputs"] = digest(uri.encode() + b"\0")
        with open("c", "w", encoding="utf-8") as file:
            values.write(file, space_around_delimiters=False)
        body = Path("c").read_bytes()
        Path("c").write_bytes(body + f"# digest {digest(body)}\n".encode())
        self.assertEqual(json.loads(tool(*words).stdout)["resumed_at"], 1)


if __name__ == "__main__":
    main()

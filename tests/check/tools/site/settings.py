# SPDX-License-Identifier: LGPL-2.1-or-later
"""What gst-tpu-site --check takes and refuses."""

from harness import PROGRAM, SiteCase
from tpu_test import main, run

FILE = """\
# The front of the house
version: 1
model: box.onnx
labels: labels.txt
cameras:
  door:
    uri: rtsp://admin:hunter2@127.0.0.1:9/live
    classes: box
"""


class Settings(SiteCase):
    def check(self, text, status=0):
        self.file.write_bytes(text if isinstance(text, bytes) else text.encode())
        said = run(PROGRAM, "--check", self.file, status=status).stderr
        self.assertNotIn("hunter2", said)
        self.assertFalse((self.folder / "events").exists())
        return said

    def assert_refused(self, text, line, *words):
        said = self.check(text, status=1)
        for word in (f"site.yaml:{line}: ", *words):
            self.assertIn(word, said)

    def test_files_as_people_save_them_are_right(self):
        for text in (
            FILE,
            FILE.replace("\n", "\r\n"),
            FILE.encode("utf-8-sig"),
            FILE.encode("utf-16"),
            "---\n" + FILE.replace("classes: box", "Classes: [Box]\n\n    MAX_RATE: 2.5"),
            FILE + "    lines:\n      - gate: 0,50% 100%,50%\n      - 'b: 0,0 1,1'\n",
            FILE + "    zones:\n      yard: 0,0,50%,50%\n    idle: KeyFrames\n    show-ids: off\n",
            FILE + "    keep-time: 30d\n    keep-bytes: 20 GB\n    tputrack: {threshold: 0.5}\n",
            FILE + "    regions: zones\n    zones: 0,0,50%,50%\n",
            FILE + "    hide: box\n    hide-areas: 900,900,50,50\n",
            FILE + "    then:\n      - model: box.onnx\n        classes: box\n",
        ):
            with self.subTest(text):
                self.assertEqual(self.check(text), "")

    def test_a_wrong_key_has_its_line_and_the_nearest_name(self):
        self.assert_refused(FILE + "    max-rat: 5\n", 9, "'max-rat'", "'max-rate'")
        self.assert_refused(FILE + "storgae: x\n", 9, "'storage'")
        self.assert_refused(FILE + "    tputrack:\n      treshold: 1\n", 10, "'threshold'")
        self.assert_refused(FILE + "    listen: 80\n", 9, "belongs at the top")
        self.assert_refused(FILE + "    classes: box\n", 9, "twice")
        self.assert_refused(FILE + "    name: x\n", 9, "no setting 'name'")

    def test_a_wrong_value_has_its_line(self):
        for setting, word in {
            "idle: keyframe": "Did you mean 'keyframes'",
            "max-rate: 2,5": "a point for decimals",
            "priority: -1": "cannot be -1",
            "priority: 1.5": "whole number",
            "pre-roll: 5": "5s",
            "threshold: 7": "cannot be 7",
            "show-ids: perhaps": "true or false",
            "lines: 'gate: 1,1'": "gate",
            "min-size: big": "big",
            "model: absent.onnx": "absent.onnx",
            "then: {classes: box}": "needs a 'model'",
            "then: {model: box.onnx, classes: bxo}": "bxo",
            "tputrack: {classes: bxo}": "bxo",
            "hide: bxo": "bxo",
            "events: crss": "crss",
            "password: hunter2": "'password-file'",
        }.items():
            with self.subTest(setting):
                self.assert_refused(f"{FILE}    {setting}\n    top-k: 5\n", 9, word)
        self.assert_refused(FILE.replace("classes: box", "classes: bxo"), 8, "bxo")
        self.assert_refused(FILE.replace("rtsp:", "rstp:"), 7)
        self.assert_refused(FILE.replace("rtsp://admin:hunter2@127.0.0.1:9", "door"), 7, "rtsp://")
        self.assert_refused(FILE.replace("version: 1", "version: 2"), 2, "version: 1")

    def test_what_is_no_site_is_refused(self):
        self.assert_refused("", 1, "empty")
        self.assert_refused("model: box.onnx\n", 1, "cameras:")
        self.assert_refused(FILE.replace("    classes", "\tclasses"), 8, "Indent with spaces")
        self.assert_refused(FILE + "    lines: gate: 0,0 1,1\n", 9, "quotes")
        self.assert_refused(FILE + "---\na: b\n", 10, "second document")
        self.assert_refused(FILE.replace("uri: ", "timeout: 1s\n    #"), 6, "needs a 'uri'")
        self.assert_refused(FILE.replace("uri: ", "").replace("live", "live: x"), 7)
        self.assert_refused("[" * 200_000, 1, "nested")
        self.assert_refused(FILE + "#" * 300_000, 1, "256 KiB")

    def test_only_loopback_goes_without_a_password(self):
        for address in ("0.0.0.0:8080", "192.0.2.1", "'[::]:8080'"):
            self.assert_refused(f"{FILE}listen: {address}\n", 9, "password")
            self.check(f"{FILE}listen: {address}\npassword: sesame\n")
        for address in ("8081", "localhost:80", "'[::1]:80'"):
            self.check(f"{FILE}listen: {address}\n")
        (self.folder / "empty").write_text("\n")
        self.assert_refused(f"{FILE}password-file: empty\n", 9, "empty")


main()

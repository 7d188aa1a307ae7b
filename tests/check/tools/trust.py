# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-tpu keygen, sign, verify and seal, and both ways against minisign."""

import base64
import hashlib
import json
import os
import pty
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tpu_test import MODELS, SOURCE, TOOL, lines_of, main

PASSWORD = "correct hörse "
STORED = SOURCE / "tests/stored"


def run(*words, status=0, stdin="", env=None):
    done = subprocess.run(
        [str(word) for word in words],
        input=stdin,
        capture_output=True,
        text=True,
        env=env,
        check=False,
    )
    assert done.returncode == status, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def tool(*words, **options):
    return run(TOOL, *words, **options)


def launch(*properties, **options):
    source = "videotestsrc num-buffers=1 pattern=red ! video/x-raw,width=16,height=16 ! tpuinfer"
    sink = "! tpumeta location=- ! fakesink"
    return run("gst-launch-1.0", "-q", *source.split(), *properties, *sink.split(), **options)


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        shutil.copy(MODELS / "colour.onnx", "m.onnx")


class Minisign(InFolder):
    def setUp(self):
        if not shutil.which("minisign"):
            self.skipTest("minisign is not installed")
        super().setUp()

    def test_a_comment_that_names_side_files_wrongly_is_refused(self):
        run("minisign", "-G", "-W", "-p", "k.pub", "-s", "k.key")
        run("minisign", "-S", "-s", "k.key", "-m", "m.onnx", "-t", "together:m.onnx\twith:names")
        said = tool("inspect", "--trusted-key", "k.pub", "m.onnx", status=1).stderr
        self.assertIn("not of the form with:SHA256:PATH", said)

    def test_its_signatures_verify_prehashed_or_not(self):
        run("minisign", "-G", "-W", "-p", "k.pub", "-s", "k.key")
        heading, text = Path("k.pub").read_text().splitlines()
        for legacy, key in (([], "k.pub"), (["-l"], text)):
            run("minisign", "-S", *legacy, "-s", "k.key", "-m", "m.onnx", "-t", 'v2 "猫"')
            (file,) = json.loads(tool("verify", "--json", "--trusted-key", key, "m.onnx").stdout)[
                "files"
            ]
            self.assertEqual(int(file["key_id"], 16), int(heading.split()[-1], 16))
            self.assertEqual(file["trusted_comment"], 'v2 "猫"')
            (frame,) = lines_of(launch("model=m.onnx", f"trusted-key={key}").stdout)
            self.assertEqual(frame["classes"][0]["class"], 0)
            with Path("m.onnx").open("ab") as model:
                model.write(b"\x08\x08")
            self.assertIn(
                "does not match", tool("verify", "--trusted-key", key, "m.onnx", status=1).stderr
            )

    def test_plain_keys_work_in_both_programs(self):
        run("minisign", "-G", "-W", "-p", "theirs.pub", "-s", "theirs.key")
        tool("keygen", "--no-password", "-s", "ours.key")
        for name in ("theirs", "ours"):
            tool("sign", "-s", f"{name}.key", "-t", "a\tcomment", "m.onnx")
            checked = run("minisign", "-V", "-H", "-Q", "-p", f"{name}.pub", "-m", "m.onnx")
            self.assertEqual(checked.stdout, "a\tcomment\n")
        run("minisign", "-S", "-s", "ours.key", "-m", "m.onnx")
        tool("verify", "--trusted-key", "ours.pub", "m.onnx")
        tool("verify", "--trusted-key", "theirs.pub", "m.onnx", status=1)

    # Each use of a password costs seconds, so these two make as few as they can.
    def test_it_signs_with_our_locked_key(self):
        Path("password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
        tool("keygen", "--password-file", "password")
        run("minisign", "-S", "-s", "gst-tpu.key", "-m", "m.onnx", stdin=PASSWORD + "\n")
        tool("verify", "--trusted-key", "gst-tpu.pub", "m.onnx")

    def test_we_sign_with_its_locked_key(self):
        shutil.copy(STORED / "locked.key", "k.key")
        self.assertIn("--password-file", tool("sign", "-s", "k.key", "m.onnx", status=1).stderr)
        tool("sign", "-s", "k.key", "--password-file", "-", "m.onnx", stdin=PASSWORD)
        run("minisign", "-V", "-P", (STORED / "locked.pub").read_text().strip(), "-m", "m.onnx")


class Commands(InFolder):
    def test_keys_are_private_and_never_overwritten(self):
        report = json.loads(tool("keygen", "-W", "--json").stdout)
        tool("keygen", "--key-file", "seal.key")
        keys = {path: path.read_bytes() for path in Path().glob("*.key")}
        self.assertEqual(report["public_key"], Path("gst-tpu.pub").read_text().splitlines()[1])
        Path("link").symlink_to("elsewhere")
        for words in (
            ["keygen", "-W"],
            ["keygen", "-W", "-s", "new.key", "-p", "seal.key"],
            ["keygen", "-W", "-s", "new.key", "-p", "missing/new.pub"],
            ["keygen", "--key-file", "gst-tpu.key"],
            ["keygen", "--key-file", "link"],
            ["seal", "--key-file", "seal.key", "--force", "-o", "seal.key", "m.onnx"],
        ):
            self.assertIn("error", json.loads(tool(*words, "--json", status=1).stdout))
        self.assertEqual({path: path.read_bytes() for path in Path().glob("*.key")}, keys)
        self.assertEqual([path.stat().st_mode & 0o777 for path in keys], [0o600, 0o600])

    def test_a_typed_password_is_asked_twice_and_not_shown(self):
        child, terminal = pty.fork()
        if child == 0:
            os.execv(TOOL, [TOOL, "keygen"])
        seen = b""
        for prompt, answer in (
            (b"Password: ", b"first\n"),
            (b"more: ", b"second\n"),
            (b"again", b""),
        ):
            while prompt not in seen:
                seen += os.read(terminal, 1000)
            if answer:
                os.write(terminal, answer)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 1)
        os.close(terminal)
        self.assertIn(b"differ", seen)
        self.assertNotIn(b"first", seen)
        self.assertEqual(os.listdir(), ["m.onnx"])

    def test_a_wrong_password_or_an_endless_one_signs_nothing(self):
        tool("keygen", "-W")
        heading, text = Path("gst-tpu.key").read_text().splitlines()
        key = bytearray(base64.b64decode(text))
        key[2:4] = b"Sc"
        for cost, message in ((1 << 20, "password is wrong"), (1 << 60, "damaged")):
            key[38:54] = cost.to_bytes(8, "little") * 2
            Path("gst-tpu.key").write_text(f"{heading}\n{base64.b64encode(key).decode()}\n")
            done = tool("sign", "--password-file", "-", "m.onnx", stdin="guess", status=1)
            self.assertIn(message, done.stderr)
        self.assertFalse(Path("m.onnx.minisig").exists())

    def test_what_is_too_large_is_refused_without_a_crash(self):
        def refusal(size, *words):
            os.truncate("large", size)
            capped = ("sh", "-c", 'ulimit -v 200000; ulimit -t 5; exec "$@"', "sh", TOOL)
            return run(*capped, *words, "large", "--key-file", STORED / "seal.key", status=1).stderr

        shutil.copy("m.onnx", "large")
        self.assertIn("second copy", refusal(100 << 20, "seal"))
        self.assertIn("Free some memory", refusal(1 << 30, "seal"))
        self.assertIn("limit of 2", refusal(1 << 40, "run", "--ignore-outputs", "--checkpoint=c"))
        shutil.copy(STORED / "text.sealed", "large")
        self.assertIn("second copy", refusal(100 << 20, "inspect"))

    def test_usage_errors(self):
        for words in (
            ["keygen"],
            ["keygen", "-W", "--password-file", "x"],
            ["keygen", "--key-file", "k", "-s", "s"],
            ["sign"],
            ["sign", "--password", "x", "m.onnx"],
            ["verify", "m.onnx"],
            ["verify", "--trusted-key", "k", "m.onnx.minisig"],
            ["seal", "m.onnx"],
        ):
            self.assertIn("--help", tool(*words, status=2).stderr)

    def test_one_bad_file_is_reported_and_the_rest_go_on(self):
        tool("keygen", "-W")
        signed = json.loads(tool("sign", "--json", "absent", "m.onnx", status=1).stdout)["files"]
        self.assertEqual(["error" in file for file in signed], [True, False])
        Path("unsigned").write_text("x")
        files = ["unsigned", "m.onnx", "m.onnx.minisig"]
        done = tool("verify", "--json", "--trusted-key", "gst-tpu.pub", *files, status=1)
        self.assertEqual([f["verified"] for f in json.loads(done.stdout)["files"]], [False, True])

    def test_files_signed_together_move_together(self):
        tool("keygen", "-W")
        Path("a/onnx").mkdir(parents=True)
        Path("m.onnx").rename("a/onnx/my model.onnx")
        config = json.dumps({"id2label": {"0": "red", "1": "green", "2": "blue"}})
        Path("a/config.json").write_text(config)
        tool("sign", "--together", "-t", "v3", "a/onnx/my model.onnx", "a/config.json")
        Path("a").rename("b")
        self.assertIn(
            "v3\ttogether:my%20model.onnx"
            f"\twith:{hashlib.sha256(config.encode()).hexdigest()}:../config.json\n",
            tool("verify", "--trusted-key", "gst-tpu.pub", "b/onnx/my model.onnx").stdout,
        )
        (frame,) = lines_of(launch("model=b", "trusted-key=gst-tpu.pub").stdout)
        self.assertEqual(frame["classes"][0]["label"], "red")
        Path("b/config.json").unlink()
        tool("verify", "--trusted-key", "gst-tpu.pub", "b/onnx/my model.onnx", status=1)
        self.assertIn("lacks", launch("model=b", "trusted-key=gst-tpu.pub", status=255).stderr)

    def test_a_shell_may_list_the_model_last_and_side_files_may_be_sealed(self):
        tool("keygen", "-W")
        tool("keygen", "--key-file", "k")
        Path("m.description").write_text("[description]\nversion=1\n[output]\ntop-k=1\n")
        tool("seal", "--key-file", "k", "m.description")
        Path("m.description").unlink()
        tool("sign", "--together", "m.description.sealed", "m.onnx")
        keys = ("model=m.onnx", "trusted-key=gst-tpu.pub", "key-file=k")
        self.assertEqual(len(lines_of(launch(*keys).stdout)[0]["classes"]), 1)
        Path("m.description.sealed").unlink()
        self.assertIn("lacks", launch(*keys, status=255).stderr)
        shutil.copy("m.onnx", "n.onnx")
        self.assertIn("one model", tool("sign", "--together", "m.onnx", "n.onnx", status=2).stderr)

    def test_a_sealed_model_gives_the_same_results_and_leaves_nothing(self):
        want = lines_of(launch("model=m.onnx").stdout)[0]["classes"]
        tool("keygen", "-W")
        tool("keygen", "--key-file", "seal.key")
        tool("keygen", "--key-file", "other.key")
        tool("seal", "--key-file", "seal.key", "m.onnx")
        self.assertIn("--force", tool("seal", "--key-file", "seal.key", "m.onnx", status=1).stderr)
        tool("seal", "--key-file", "seal.key", "--force", "m.onnx")
        tool("seal", "--key-file", "seal.key", "m.onnx.sealed", status=1)
        tool("sign", "m.onnx.sealed")
        verify = ["verify", "--trusted-key", "gst-tpu.pub", "m.onnx.sealed", "--key-file"]
        tool(*verify, "seal.key")
        self.assertIn("wrong key", tool(*verify, "other.key", status=1).stderr)

        Path("m.onnx").unlink()
        Path("tmp").mkdir()
        before = set(Path().rglob("*"))
        done = launch(
            *["model=m.onnx.sealed", "key-file=seal.key", "trusted-key=gst-tpu.pub"],
            *["cache-dir=cache", "profile=detailed", "profile-location=trace"],
            env=os.environ | {"TMPDIR": str(Path("tmp").resolve()), "GST_DEBUG": "4,tpu*:9"},
        )
        self.assertEqual(lines_of(done.stdout)[0]["classes"], want)
        self.assertEqual(set(Path().rglob("*")) - before, {Path("trace")})
        self.assertIn("cache-dir is not used", done.stderr)
        self.assertNotIn(Path("seal.key").read_text().splitlines()[1][:16], done.stderr)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""What `meson install` leaves, and that debian/ packs all of it. scripts/check-install does more."""

import json
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from tpu_test import BUILD, DETECTOR, SOURCE, lines_of, main, run

DEBIAN = SOURCE / "debian"


def introspect(what):
    return json.loads((BUILD / f"meson-info/intro-{what}.json").read_text())


OPTIONS = {option["name"]: option["value"] for option in introspect("buildoptions")}


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.home = Path(folder.name)
        cls.stage = cls.home / "stage"
        log = BUILD / "meson-logs/install-log.txt"
        # `ninja uninstall` goes by this, so a real install's must outlast the test.
        kept = log.read_bytes() if log.exists() else b""
        try:
            run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", cls.stage)
        finally:
            log.write_bytes(kept)
        cls.prefix = cls.home / "moved here" / "usr"
        cls.prefix.parent.mkdir()
        shutil.move(cls.stage / OPTIONS["prefix"].lstrip("/"), cls.prefix)
        cls.plugins = cls.prefix / OPTIONS["libdir"] / "gstreamer-1.0"

    def run_installed(self, *words):
        """Returns the output, having checked that nothing is loaded from the checkout."""
        done = run(*words, env={"HOME": str(self.home), "LD_DEBUG": "libs"})
        loaded = [Path(path).resolve() for path in re.findall("calling init: (.*)", done.stderr)]
        ours = [path for path in loaded if re.search("gsttpu|gstreamer-tpu", path.name)]
        self.assertGreaterEqual(len(ours), 2)
        self.assertEqual([path for path in ours if not path.is_relative_to(self.prefix)], [])
        self.assertEqual([path for path in loaded if path.is_relative_to(BUILD)], [])
        return done.stdout

    def test_a_moved_tree_runs_a_model_through_a_link_to_its_plugins(self):
        searched = self.home / ".local/share/gstreamer-1.0/plugins"
        searched.mkdir(parents=True)
        (searched / "gst-tpu").symlink_to(self.plugins)
        line = (
            "videotestsrc num-buffers=2 pattern=white ! video/x-raw,width=64,height=64 ! "
            "tpuinfer MODEL ! tpumeta location=- ! fakesink"
        )
        words = [f"model={DETECTOR}" if word == "MODEL" else word for word in line.split()]
        frames = lines_of(self.run_installed(shutil.which("gst-launch-1.0"), "-q", *words))
        self.assertEqual([len(frame["objects"]) for frame in frames], [1, 1])

    def test_the_moved_command_finds_its_back_ends(self):
        output = self.run_installed(self.prefix / "bin/gst-tpu", "inspect", "--json", DETECTOR)
        self.assertEqual(len(json.loads(output)["inputs"]), 1)

    def test_the_default_prefix_is_linked_where_gstreamer_looks(self):
        if (OPTIONS["prefix"], OPTIONS["plugin-link"]) != ("/usr/local", "auto"):
            print("SKIPPED: the prefix is not the default")
            return
        searched = run("pkg-config", "--variable=pluginsdir", "gstreamer-1.0").stdout.strip()
        link = self.stage / searched.lstrip("/") / "gst-tpu"
        self.assertEqual(link.readlink(), Path("/usr/local", OPTIONS["libdir"], "gstreamer-1.0"))

    def test_each_installed_file_is_in_exactly_one_debian_package(self):
        if not OPTIONS["libdir"].startswith("lib/"):
            print("SKIPPED: the library's folder is not Debian's")
            return
        packed = []
        for listing in [*DEBIAN.glob("*.install"), *DEBIAN.glob("*.docs")]:
            for pattern in listing.read_text().split():
                for path in self.prefix.parent.glob(pattern):
                    packed += path.rglob("*") if path.is_dir() else [path]
        self.assertEqual(
            sorted(path for path in packed if not path.is_dir()),
            sorted(path for path in self.prefix.rglob("*") if not path.is_dir()),
        )


class Debian(unittest.TestCase):
    def test_the_version_is_the_projects(self):
        version = re.match(r"gst-tpu \((.*?)\)", (DEBIAN / "changelog").read_text())[1]
        self.assertEqual(version, introspect("projectinfo")["version"])

    def test_each_back_end_has_a_package_and_each_package_its_files(self):
        packages = set(re.findall("^Package: (.*)", (DEBIAN / "control").read_text(), re.MULTILINE))
        self.assertEqual(packages, {path.stem for path in DEBIAN.glob("*.install")})
        self.assertEqual(
            {name for name in packages if "-backend-" in name},
            {f"gst-tpu-backend-{path.parent.name}" for path in SOURCE.glob("ext/*/meson.build")},
        )

    def test_the_build_depends_on_each_library_that_setup_installs(self):
        setup = re.search(
            r"^packages=\((.*?)\)", (SOURCE / "scripts/setup").read_text(), re.MULTILINE | re.DOTALL
        )
        libraries = {name for name in setup[1].split() if name.endswith("-dev")} - {"libc6-dev"}
        source = (DEBIAN / "control").read_text().split("\n\n")[0]
        self.assertGreater(len(libraries), 5)
        self.assertEqual(libraries - set(re.split(r"[\s,]+", source)), set())


if __name__ == "__main__":
    main()

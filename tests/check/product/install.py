# SPDX-License-Identifier: LGPL-2.1-or-later
"""What `meson install` leaves, and that debian/ packs all of it. scripts/check-install does more."""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path

from tpu_test import BUILD, DETECTOR, MODELS, SOURCE, lines_of, main, run

DEBIAN = SOURCE / "debian"
PACKAGE = "gstreamer-tpu-1.0"
HOME = Path(tempfile.mkdtemp())
STAGE = HOME / "stage"


def introspect(what):
    return json.loads((BUILD / f"meson-info/intro-{what}.json").read_text())


OPTIONS = {option["name"]: option["value"] for option in introspect("buildoptions")}


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, HOME)
    log = BUILD / "meson-logs/install-log.txt"
    # `ninja uninstall` goes by this, so a real install's must outlast the test.
    kept = log.read_bytes() if log.exists() else b""
    try:
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", STAGE)
    finally:
        log.write_bytes(kept)


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = HOME / "moved here" / "usr"
        installed = STAGE / OPTIONS["prefix"].lstrip("/")
        shutil.copytree(installed, cls.prefix, symlinks=True, copy_function=os.link)
        cls.plugins = cls.prefix / OPTIONS["libdir"] / "gstreamer-1.0"

    def run_installed(self, *words):
        """Returns the output, having checked that nothing is loaded from the checkout."""
        done = run(*words, env={"HOME": str(HOME), "LD_DEBUG": "libs"})
        loaded = [Path(path).resolve() for path in re.findall("calling init: (.*)", done.stderr)]
        ours = [path for path in loaded if re.search("gsttpu|gstreamer-tpu", path.name)]
        self.assertGreaterEqual(len(ours), 2)
        self.assertEqual([path for path in ours if not path.is_relative_to(self.prefix)], [])
        self.assertEqual([path for path in loaded if path.is_relative_to(SOURCE)], [])
        return done.stdout

    def test_a_moved_tree_runs_both_kinds_of_model_through_a_link_to_its_plugins(self):
        searched = HOME / ".local/share/gstreamer-1.0/plugins"
        searched.mkdir(parents=True)
        (searched / "gst-tpu").symlink_to(self.plugins)
        line = (
            "videotestsrc num-buffers=2 pattern=white ! video/x-raw,width=64,height=64 ! "
            "tpuinfer MODEL ! tpumeta location=- ! fakesink"
        )
        both = f"model={DETECTOR} ! tpuinfer model={MODELS / 'colour.tflite'}"
        words = line.replace("MODEL", both).split()
        frames = lines_of(self.run_installed(shutil.which("gst-launch-1.0"), "-q", *words))
        self.assertEqual([len(frame["objects"]) for frame in frames], [1, 1])
        self.assertEqual([one["status"] for one in frames[0]["inferences"]], ["done", "done"])

    def test_the_moved_command_finds_its_back_ends(self):
        output = self.run_installed(self.prefix / "bin/gst-tpu", "inspect", "--json", DETECTOR)
        self.assertEqual(len(json.loads(output)["inputs"]), 1)

    def test_the_default_prefix_is_linked_where_gstreamer_looks(self):
        if (OPTIONS["prefix"], OPTIONS["plugin-link"]) != ("/usr/local", "auto"):
            self.skipTest("the prefix is not the default")
        searched = run("pkg-config", "--variable=pluginsdir", "gstreamer-1.0").stdout.strip()
        link = STAGE / searched.lstrip("/") / "gst-tpu"
        self.assertEqual(link.readlink(), Path("/usr/local", OPTIONS["libdir"], "gstreamer-1.0"))

    def test_each_installed_file_is_in_exactly_one_debian_package(self):
        if not OPTIONS["libdir"].startswith("lib/"):
            self.skipTest("the library's folder is not Debian's")
        packed = []
        for listing in [*DEBIAN.glob("*.install"), *DEBIAN.glob("*.docs")]:
            for pattern in listing.read_text().split():
                for path in self.prefix.parent.glob(pattern):
                    packed += path.rglob("*") if path.is_dir() else [path]
        self.assertEqual(
            sorted(path for path in packed if not path.is_dir()),
            sorted(path for path in self.prefix.rglob("*") if not path.is_dir()),
        )


class Applications(unittest.TestCase):
    """What an application's author gets from an installed copy."""

    @classmethod
    def setUpClass(cls):
        (package,) = STAGE.rglob(f"{PACKAGE}.pc")
        cls.libdir = package.parents[1]
        # As if it had been installed at this prefix.
        package.write_text(package.read_text().replace("prefix=/", f"prefix={STAGE}/", 1))
        cls.headers = sorted(STAGE.rglob("*.h"))
        cls.library = cls.libdir / f"lib{PACKAGE}.so"
        cls.env = {
            "PATH": os.environ["PATH"],
            "PKG_CONFIG_PATH": package.parent,
            "LD_LIBRARY_PATH": cls.libdir,
            "GI_TYPELIB_PATH": cls.libdir / "girepository-1.0",
            "GST_PLUGIN_PATH": cls.libdir / "gstreamer-1.0",
            "GST_REGISTRY": HOME / "registry.bin",
        }
        cls.clip = HOME / "clip.png"
        line = f"videotestsrc num-buffers=1 pattern=white ! pngenc ! filesink location={cls.clip}"
        run("gst-launch-1.0", *line.split())

    def flags(self, *words):
        return shlex.split(run("pkg-config", *words, PACKAGE, env=self.env).stdout)

    def exports(self, path):
        lines = run("nm", "--dynamic", "--defined-only", path).stdout.splitlines()
        return {line.split()[2] for line in lines if line.split()[1] != "A"}

    def declared(self):
        text = "".join(header.read_text() for header in self.headers)
        return set(
            re.findall(r"\b(gst_\w*tpu_\w+) \(", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL))
        )

    def test_each_header_compiles_alone_as_c_and_as_cpp(self):
        self.assertIn("tpu.h", [header.name for header in self.headers])
        compilers = [["cc", "-xc", "-std=c99"]] + [["c++", "-xc++"]] * bool(shutil.which("c++"))
        for header in self.headers:
            source = HOME / "alone.c"
            name = str(header).rpartition("/gst/tpu/")[2]
            source.write_text(f"#include <gst/tpu/{name}>\n")
            for compiler in compilers:
                warnings = ["-Wall", "-Wextra", "-Werror"]
                run(*compiler, "-fsyntax-only", *warnings, *self.flags("--cflags"), source)

    def test_pkg_config_asks_for_gstreamer_alone(self):
        self.assertEqual(self.flags("--print-requires"), ["gstreamer-1.0"])
        self.assertEqual(self.flags("--print-requires-private"), [])

    def test_the_library_has_a_soname_and_exports_what_its_headers_declare(self):
        self.assertIn(f"soname: [lib{PACKAGE}.so.0]", run("readelf", "-d", self.library).stdout)
        exports = self.exports(self.library)
        private = {name for name in exports if re.fullmatch(r"tpu_\w+@@GST_TPU_PRIVATE", name)}
        self.assertEqual(exports - private, {f"{name}@@GST_TPU_1.0" for name in self.declared()})

    def test_modules_export_their_entry_points_alone(self):
        plugin = self.exports(self.libdir / "gstreamer-1.0/libgsttpu.so")
        self.assertEqual(plugin, {"gst_plugin_tpu_get_desc", "gst_plugin_tpu_register"})
        modules = list(self.libdir.glob("gst-tpu-1.0/libgsttpu-*.so"))
        self.assertTrue(modules)
        for module in modules:
            self.assertEqual(len(self.exports(module)), 1, module)

    def test_the_c_example_builds_and_runs(self):
        program, flags = (
            HOME / "cameras",
            self.flags("--cflags", "--libs", "gstreamer-app-1.0"),
        )
        run("cc", SOURCE / "examples/apps/cameras.c", "-o", program, *flags)
        done = run(program, DETECTOR, self.clip.as_uri(), env=self.env)
        self.assertIn("at 0,0, 320x240", done.stdout)

    def test_python_can_call_every_function(self):
        if not (BUILD / "lib/GstTpu-1.0.typelib").exists():
            self.skipTest("introspection was not built")
        (gir,) = STAGE.rglob("GstTpu-1.0.gir")
        # Python calls a type's get_type() for itself, so the type names it.
        names = [
            "{http://www.gtk.org/introspection/" + n
            for n in ("c/1.0}identifier", "glib/1.0}get-type")
        ]
        nodes = [n for n in ET.parse(gir).iter() if n.get("introspectable") != "0"]
        usable = {node.get(name) for node in nodes for name in names}
        self.assertEqual(self.declared() - usable, set())
        script = SOURCE / "examples/apps/objects.py"
        done = run(sys.executable, "-B", script, DETECTOR, self.clip, env=self.env)
        self.assertIn("at 0,0, 320x240", done.stdout)

    def test_the_schema_is_there(self):
        self.assertEqual(len(list(STAGE.rglob("gst-tpu/results-1.schema.json"))), 1)


class Debian(unittest.TestCase):
    def test_the_version_is_the_projects(self):
        version = re.match(r"gst-tpu \((.*?)\)", (DEBIAN / "changelog").read_text())[1]
        self.assertEqual(version, introspect("projectinfo")["version"])

    def test_each_back_end_has_a_package_and_each_package_its_files(self):
        packages = set(re.findall("^Package: (.*)", (DEBIAN / "control").read_text(), re.MULTILINE))
        self.assertEqual(packages, {path.stem for path in DEBIAN.glob("*.install")})
        modules = (p for p in SOURCE.glob("ext/*/meson.build") if "shared_module" in p.read_text())
        self.assertEqual(
            {name for name in packages if "-backend-" in name},
            {f"gst-tpu-backend-{path.parent.name}" for path in modules},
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

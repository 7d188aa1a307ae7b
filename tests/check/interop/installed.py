# SPDX-License-Identifier: LGPL-2.1-or-later
"""What an application's author gets from an installed copy."""

import os
import re
import shlex
import shutil
import sys
import tempfile
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path

from tpu_test import BUILD, DETECTOR, SOURCE, main, run

PACKAGE = "gstreamer-tpu-1.0"


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.root = cls.folder / "root"
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", cls.root)
        (package,) = cls.root.rglob(f"{PACKAGE}.pc")
        cls.libdir = package.parents[1]
        # As if it had been installed at this prefix.
        package.write_text(package.read_text().replace("prefix=/", f"prefix={cls.root}/", 1))
        cls.headers = sorted(cls.root.rglob("*.h"))
        cls.library = cls.libdir / f"lib{PACKAGE}.so"
        cls.env = {
            "PATH": os.environ["PATH"],
            "PKG_CONFIG_PATH": package.parent,
            "LD_LIBRARY_PATH": cls.libdir,
            "GI_TYPELIB_PATH": cls.libdir / "girepository-1.0",
            "GST_PLUGIN_PATH": cls.libdir / "gstreamer-1.0",
            "GST_REGISTRY": cls.folder / "registry.bin",
        }
        cls.clip = cls.folder / "clip.png"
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
            source = self.folder / "alone.c"
            source.write_text(f"#include <gst/tpu/{header.name}>\n")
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
            self.folder / "cameras",
            self.flags("--cflags", "--libs", "gstreamer-app-1.0"),
        )
        run("cc", SOURCE / "examples/apps/cameras.c", "-o", program, *flags)
        done = run(program, DETECTOR, self.clip.as_uri(), env=self.env)
        self.assertIn("at 0,0, 320x240", done.stdout)

    def test_python_can_call_every_function(self):
        if not (BUILD / "lib/GstTpu-1.0.typelib").exists():
            print("SKIPPED: introspection was not built")
            return
        (gir,) = self.root.rglob("GstTpu-1.0.gir")
        name = "{http://www.gtk.org/introspection/c/1.0}identifier"
        usable = {n.get(name) for n in ET.parse(gir).iter() if n.get("introspectable") != "0"}
        self.assertEqual(self.declared() - usable, set())
        script = SOURCE / "examples/apps/objects.py"
        done = run(sys.executable, "-B", script, DETECTOR, self.clip, env=self.env)
        self.assertIn("at 0,0, 320x240", done.stdout)

    def test_the_schema_is_there(self):
        self.assertEqual(len(list(self.root.rglob("gst-tpu/results-1.schema.json"))), 1)


if __name__ == "__main__":
    main()

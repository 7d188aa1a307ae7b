# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrows point one way, between the product's files and between its folders, and reach all code."""

import graphlib
import json
import re
import shlex
import unittest
from collections import Counter, defaultdict
from itertools import pairwise, takewhile
from pathlib import Path
from tempfile import NamedTemporaryFile

from tpu_test import BUILD, SOURCE, main, run

TOPS = ("ext", "gst", "lib", "tools")

# A program's entry point calls its parts, which call what lies beside that entry point.
ENTRY_POINTS = ("gst/tpu/gsttpuplugin.c", "tools/gst-tpu/gst-tpu.c")

# These are pieces of the kernels' source, and need that code and its compiler flags around them.
PARTS_OF_KERNELS = r"-(avx2|variants)\.h$"

# The runtime's own API is kept whole, also where no element calls it.
RUNTIME_API = {"tpu_tensor_new_dma_buf"}


def relative(path):
    """Returns the path from the top, or None for what is not the product's."""
    path = (BUILD / path).resolve()
    inside = any(path.is_relative_to(SOURCE / top) for top in TOPS)
    return str(path.relative_to(SOURCE)) if inside else None


COMMANDS = [
    command
    for command in json.loads((BUILD / "compile_commands.json").read_text())
    if relative(command["file"]) and command["output"].split("/")[0] in TOPS
]


def flags_of(command):
    words = shlex.split(command["command"])
    return [word for word in words if word.startswith(("-I", "-D"))]


def read_symbols():
    """Returns the sources that define each function or table, and each use as (source, name)."""
    sources = {str(BUILD / command["output"]): relative(command["file"]) for command in COMMANDS}
    built = [path for path in sources if Path(path).exists()]
    definers, needs = defaultdict(set), []
    for line in run("nm", "--extern-only", "-A", "-P", *built).stdout.splitlines():
        path, symbol, kind = line.split()[:3]
        if kind == "U":
            needs.append((sources[path[:-1]], symbol))
        # A variable that starts as zero, such as a debug category, leads to no code.
        elif kind in "TDR":
            definers[symbol].add(sources[path[:-1]])
    return definers, needs


def find_calls(definers, needs):
    """Maps each pair of sources to a function or table that the first takes from the second."""
    return {(user, owner): symbol for user, symbol in needs for owner in definers[symbol]}


def find_unused(definers, needs):
    """A call within one file, or in code that this build leaves out, shows only in the text."""
    text = "".join(path.read_text() for top in TOPS for path in (SOURCE / top).rglob("*.c"))
    mentions = Counter(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))
    public = (SOURCE / "tests/public-surface.txt").read_text()
    used = {symbol for _, symbol in needs} | set(re.findall(r"c function (\w+)", public))
    # A macro defines a type's function, so its one mention is a call.
    names = {name for name, files in definers.items() if files and not name.endswith("_get_type")}
    return {name for name in names - used if mentions[name] == 1}


def find_includes():
    """Maps each pair of files to the line by which the first includes the second."""
    roots = {BUILD / flag[2:] for each in COMMANDS for flag in flags_of(each) if flag[1] == "I"}
    roots = sorted(root for root in roots if relative(root))
    arrows = {}
    for path in (path for top in TOPS for path in (SOURCE / top).rglob("*.[ch]")):
        for line in re.finditer(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
            places = (root / line[1] for root in [path.parent, *roots])
            if found := next((place for place in places if place.is_file()), None):
                arrows[relative(path), relative(found)] = line[0]
    return arrows


def folder_of(path):
    """The families belong to the registry in the folder above them."""
    return path if path in ENTRY_POINTS else str(Path(path).parent).removesuffix("/families")


def find_loops(arrows):
    """Returns the arrows of each loop, until none is left."""
    left, loops = {pair: why for pair, why in arrows.items() if pair[0] != pair[1]}, []
    while True:
        sorter = graphlib.TopologicalSorter()
        for start, end in sorted(left):
            sorter.add(end, start)
        try:
            sorter.prepare()
            return loops
        except graphlib.CycleError as error:
            ring = error.args[1]
        loops.append({pair: left.pop(pair) for pair in pairwise(ring)})


class Layers(unittest.TestCase):
    symbols = read_symbols()
    calls, includes = find_calls(*symbols), find_includes()

    def assert_no_loop(self, arrows):
        self.assertGreater(len(arrows), 50, "too few arrows were read")
        loops = [
            "\n".join(f"  {start} -> {end}: {why}" for (start, end), why in loop.items())
            for loop in find_loops(arrows)
        ]
        self.assertFalse(bool(loops), "\n" + "\n\n".join(loops))

    def test_a_loop_is_found(self):
        ring = {("a", "b"): 1, ("b", "c"): 2, ("c", "a"): 3}
        self.assertEqual(find_loops(ring | {("c", "d"): 4, ("d", "d"): 5}), [ring])

    def test_no_files_call_each_other_in_a_loop(self):
        self.assert_no_loop(self.calls)

    def test_no_headers_include_each_other_in_a_loop(self):
        self.assert_no_loop(self.includes)

    def test_arrows_between_folders_point_one_way(self):
        self.assert_no_loop(
            {
                (folder_of(start), folder_of(end)): f"{start}, {why}"
                for (start, end), why in (self.includes | self.calls).items()
            }
        )

    def test_no_code_is_only_for_tests(self):
        self.assertEqual(find_unused(*self.symbols), RUNTIME_API)

    def test_all_headers_can_be_included_together(self):
        flags = {flag: None for each in COMMANDS for flag in flags_of(each)}
        flags = [flag for flag in flags if not flag.startswith("-DG_LOG_DOMAIN")]
        # Only the headers of what is built here can count on their libraries.
        headers = {relative(command["file"]) for command in COMMANDS}
        while more := {end for start, end in self.includes if start in headers} - headers:
            headers |= more
        headers = {path for path in headers if not re.search(PARTS_OF_KERNELS, path)}
        if "-DHAVE_ANALYTICS" not in flags:
            headers = {path for path in headers if "analytics" not in path}
        with NamedTemporaryFile("w", suffix=".c") as unit:
            # Each element's files have a default category of their own for the log.
            unit.writelines(
                f'#include "{SOURCE / path}"\n#undef GST_CAT_DEFAULT\n'
                for path in sorted(headers)
                if path.endswith(".h")
            )
            unit.flush()
            words = shlex.split(COMMANDS[0]["command"])
            compiler = takewhile(lambda word: not word.startswith("-"), words)
            flags = [f"-I{BUILD / flag[2:]}" if flag[1] == "I" else flag for flag in flags]
            run(*compiler, "-std=c11", "-fsyntax-only", "-Werror", *flags, unit.name)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists a build's public surface, one fact a line, and adds the new ones to the record of it.

Only what the manual shows is promised, so only that is recorded. The installed headers, the JSON
Schema and the man page are part of the manual.

Usage: surface.py BUILD
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gi
import reference

gi.require_version("Gst", "1.0")
from gi.repository import Gst

SOURCE = Path(__file__).resolve().parents[2]
RECORD = SOURCE / "tests/public-surface.txt"
MODEL = "tests/models/bright-box.onnx"
OTHER_MODEL = "tests/models/colour.onnx"


def output(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def list_caps(caps: Gst.Caps) -> Iterator[str]:
    for text in caps.to_string().split("; "):
        media, *fields = re.split(r", (?=[\w-]+=)", text)
        if "DMA_DRM" in text:
            continue
        yield media
        for field in fields:
            if found := re.fullmatch(r"(.*)\{ (.*) \}", field):
                yield from (f"{media} {found[1]}{value}" for value in found[2].split(", "))
            else:
                yield f"{media} {field}"


def list_pads(elements: list[str]) -> Iterator[str]:
    """Caps are listed for the first pad that has them, and the others refer to it."""
    owners: dict[str, str] = {}
    for element in elements:
        templates = Gst.ElementFactory.find(element).get_static_pad_templates()
        for template in sorted(templates, key=lambda one: one.name_template):
            pad = f"element {element} pad {template.name_template}"
            yield f"{pad} {template.direction.value_nick} {template.presence.value_nick}"
            owner = owners.setdefault(template.get_caps().to_string(), pad)
            if owner == pad:
                yield from (f"{pad} caps {line}" for line in list_caps(template.get_caps()))
            else:
                yield f"{pad} caps as {owner}"


def list_element(element: str) -> Iterator[str]:
    text = reference.inspect(element)
    for entry in reference.list_properties(text):
        start = f"element {element} property {entry.name}"
        yield f"{start} is {entry.kind}"
        if "writable" in entry.flags:
            if "PLAYING" in entry.flags:
                yield f"{start} can be set while playing"
            yield f"{start} default {entry.default or '(none)'}"
        if entry.span:
            yield f"{start} range {' to '.join(entry.span)}"
        yield from (f"{start} value {nick}" for _, nick, _ in entry.choices)
    signals = "\n".join(reference.section(text, f"Element {one}") for one in ("Signals", "Actions"))
    for name, result, arguments in re.findall(
        r'"([\w-]+)" +: +(.*?) *user_function \((.*?)\)', signals, re.DOTALL
    ):
        types = [re.sub(r"\s", "", re.sub(r"\w+$", "", one)) for one in arguments.split(",")]
        yield f"element {element} signal {name} {result} ({', '.join(types)})"


def list_fields(start: str, structure: Gst.Structure) -> Iterator[str]:
    """A structure within it is named in the path of its fields."""
    path = [structure.get_name()]
    text = re.sub(r'"(\\.|[^"])*"', "", structure.serialize(Gst.SerializeFlags.NONE))
    for inner, end, name, kind in re.findall(r"\[(\w+)|(\])|([\w.-]+)=\((\w+)\)", text):
        if inner:
            path.append(inner)
        elif end:
            path.pop()
        else:
            yield f"{start} {'/'.join(path)}/{name} {kind}"


def list_structures(build: Path) -> Iterator[str]:
    """Plays until the model has been changed, to see each message and each structure."""
    pipeline = Gst.parse_launch(
        "videotestsrc ! tpuinfer name=tpuinfer ! tputrack name=tputrack zones=a:0,0,9,9 "
        'lines="b: 0,0 9,9" ! tpumeta name=tpumeta post-messages=true ! fakesink sync=true'
    )
    infer = pipeline.get_by_name("tpuinfer")
    seen: set[str] = set()
    infer.set_property("model", str(build / MODEL))
    pipeline.set_state(Gst.State.PLAYING)
    while "tpu-model-changed" not in seen:
        message = pipeline.get_bus().timed_pop_filtered(
            Gst.CLOCK_TIME_NONE, Gst.MessageType.ELEMENT | Gst.MessageType.ERROR
        )
        if message.type == Gst.MessageType.ERROR:
            sys.exit(message.parse_error()[0].message)
        if not seen:
            infer.set_property("model", str(build / OTHER_MODEL))
        seen.add(message.get_structure().get_name())
        yield from list_fields(f"element {message.src.name} message", message.get_structure())
    for element in pipeline.children:
        for spec in element.list_properties():
            if element.name.startswith("tpu") and spec.value_type.name == "GstStructure":
                start = f"element {element.name} property {spec.name} has"
                yield from list_fields(start, element.get_property(spec.name))
    pipeline.set_state(Gst.State.NULL)


def read_headers() -> str:
    """The installed headers, without comments and on one line."""
    folder = SOURCE / "lib/gst/tpu"
    names = re.findall(r"#include <gst/tpu/(.*)>", (folder / "tpu.h").read_text())
    text = "".join((folder / name).read_text() for name in names)
    text = re.sub(r"/\*.*?\*/|^G_\w+_DECLS$", "", text, flags=re.DOTALL | re.MULTILINE)
    return re.sub(r"\s+", " ", re.sub(r"^#(define \w+)?.*", r"\1;", text, flags=re.MULTILINE))


def list_symbols(build: Path, headers: str) -> Iterator[str]:
    library = build / "lib/libgstreamer-tpu-1.0.so"
    yield from (
        f"c soname {name}"
        for name in re.findall(r"\(SONAME\).*\[(.*)\]", output("readelf", "-d", library))
    )
    yield from (f"c macro {name}" for name in re.findall(r"define (\w+)", headers))
    for name, version in re.findall(
        r" (gst_\w+)@@(\S+)", output("nm", "-D", "--defined-only", library)
    ):
        ((result, arguments),) = re.findall(rf"; ?([\w *]+?) ?{name} \((.*?)\);", headers)
        types = re.sub(r" ?(?<=[ *])\w+(?=,|$)", "", arguments)
        yield f"c function {name}@{version} {result.strip()} ({types})"


def list_layouts(headers: str) -> list[str]:
    """Has the compiler tell each size, offset and value."""
    facts = []
    for kind, body, name in re.findall(r"typedef (enum|struct) \{(.*?)\} (\w+);", headers):
        facts.append((f"c {kind} {name} size", f"sizeof ({name})"))
        if kind == "enum":
            facts += [(f"c enum {name} {value} =", value) for value in re.findall(r"GST_\w+", body)]
        for member, fields in re.findall(r" ([\w ]+ \*?)(\w+(?:, \w+)*);", body):
            for field in fields.split(", "):
                facts.append(
                    (f"c struct {name} {field} {member.strip()} at", f"offsetof ({name}, {field})")
                )
    prints = "".join(f'printf ("{text} %ld\\n", (long) {value});\n' for text, value in facts)
    flags = shlex.split(output("pkg-config", "--cflags", "gstreamer-1.0"))
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "layouts.c"), Path(folder, "layouts")
        source.write_text(
            f"#include <gst/tpu/tpu.h>\n#include <stdio.h>\nint main (void) {{\n{prints}}}\n"
        )
        output("cc", "-I", SOURCE / "lib", *flags, source, "-o", program)
        return output(program).splitlines()


def walk_schema(
    schema: Any, part: Any, path: str = "", is_required: bool = True
) -> Iterator[tuple[str, Any, bool]]:
    """Yields each field's path, what it holds, and whether it is always there."""
    if "$ref" in part:
        part = schema["$defs"][part["$ref"].split("/")[-1]]
    yield path, part, is_required
    if "items" in part:
        yield from walk_schema(schema, part["items"], f"{path}[]", False)
    for key, field in part.get("properties", {}).items():
        yield from walk_schema(schema, field, f"{path}/{key}", key in part.get("required", []))


def list_results() -> Iterator[str]:
    """From the schema, which its own suite holds to the output."""
    schema = json.loads((SOURCE / "lib/result/results-1.schema.json").read_text())
    for path, part, is_required in walk_schema(schema, schema):
        start = f"json results {path or '/'}"
        if kinds := part.get("type"):
            yield f"{start} {kinds if isinstance(kinds, str) else ' or '.join(kinds)}"
        for value in part.get("enum", [part["const"]] if "const" in part else []):
            yield f"{start} value {json.dumps(value)}"
        if is_required:
            yield f"{start} is always there"


def list_keys(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from list_keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}/{key}"
            yield from list_keys(item, f"{path}/{key}")


def list_commands(build: Path) -> Iterator[str]:
    tool = build / "tools/gst-tpu"
    listed = reference.section(output(tool, "--help"), "Commands")
    for command in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        options = re.findall(
            r"^  (?:(-.),|   ) (--[\w-]+)(\[?=)?", output(tool, command, "--help"), re.MULTILINE
        )
        for short, name, value in options:
            yield f"command {command} {name}" + {"": "", "=": "=VALUE", "[=": "[=VALUE]"}[value]
            if short:
                yield f"command {command} {name} is also {short}"

    model = build / MODEL
    reports: list[list[str | Path]] = [["inspect", model], ["bench", model, "--runs=2"]]
    for words in reports:
        report = json.loads(output(tool, *words, "--json"))
        yield from (f"json {words[0]} {path}" for path in list_keys(report))


def select_shown(facts: set[str]) -> set[str]:
    """Leaves out the options and fields whose names the manual does not give."""

    def read_words(*pages: Path) -> set[str]:
        texts = [page.read_text() for page in pages]
        spans = [s for text in texts for s in re.findall(r"```.*?```|`.*?`", text, re.DOTALL)]
        return set(re.findall(r"[\w.-]+", " ".join(spans)))

    anywhere = read_words(*SOURCE.glob("docs/*.md"))
    of_reports = read_words(SOURCE / "docs/command.md")
    man_page = (SOURCE / "tools/gst-tpu/gst-tpu.1").read_text().replace("\\-", "-")
    options = anywhere | set(re.findall(r"--?[\w-]+", man_page))

    def is_shown(fact: str) -> bool:
        if found := re.fullmatch(r"json (?!results )\S+ /(\S+)", fact):
            # The keys of the settings are those of a description, which has its own page.
            words = anywhere if found[1].startswith("settings/") else of_reports
            return found[1].split("/")[-1].removesuffix("[]") in words
        if found := re.search(r" tpu-[\w./-]*/([\w.-]+) \w+$", fact):
            # The manual gives the percentiles once, as STAGE-p50.
            return re.sub(r"-p\d+$", "", found[1]) in anywhere
        return not fact.startswith("command ") or set(re.findall(r" (-[\w-]+)", fact)) <= options

    return set(filter(is_shown, facts))


def list_all(build: Path) -> set[str]:
    Gst.init(None)
    elements, headers = sorted(reference.list_elements()), read_headers()
    facts = {
        *list_pads(elements),
        *(line for element in elements for line in list_element(element)),
        *list_structures(build),
        *list_symbols(build, headers),
        *list_layouts(headers),
        *list_results(),
        *list_commands(build),
    }
    return select_shown(facts)


def read_record() -> set[str]:
    return set(RECORD.read_text().split("\n\n", 1)[1].splitlines())


def compare(recorded: set[str], built: set[str]) -> str:
    """Returns what is wrong, if anything is."""
    lost, added = (
        "".join(f"  {line}\n" for line in sorted(lines))
        for lines in (recorded - built, built - recorded)
    )
    name = RECORD.relative_to(SOURCE)
    return (
        lost
        and "Users rely on these, but the build or the manual has lost them, so pipelines, programs "
        f"or scripts would break. Put them back; the top of {name} says when a line may go.\n{lost}"
    ) + (
        added
        and f"The manual shows these, so they will have to be kept. If that is meant, run "
        f"scripts/update-reference to record them in {name}.\n{added}"
    )


if __name__ == "__main__":
    now = list_all(Path(sys.argv[1]).resolve())
    promised = read_record() | now
    preamble = RECORD.read_text().split("\n\n", 1)[0]
    RECORD.write_text(preamble + "\n\n" + "".join(f"{line}\n" for line in sorted(promised)))
    sys.exit(compare(promised, now) or 0)

# SPDX-License-Identifier: LGPL-2.1-or-later
"""Copies a page, with the part between each element's markers made from gst-inspect-1.0.

Usage: reference.py PAGE OUTPUT
"""

import os
import re
import subprocess
import sys
from pathlib import Path

INHERITED = {"name", "parent", "qos"}
TYPES = {"Unsigned Integer": "integer", "Integer64": "integer", "Unsigned Integer64": "integer"}
LIMITS = {str(2**31 - 1), str(2**32 - 1), str(2**63 - 1), str(2**64 - 1)}


def inspect(name: str) -> str:
    env = {**os.environ, "LC_ALL": "C.UTF-8"}
    return subprocess.check_output(["gst-inspect-1.0", "--no-colors", name], env=env, text=True)


def section(text: str, title: str) -> str:
    found = re.search(rf"^{title}:\n(.*?)(?=^\S|\Z)", text, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def cell(text: str) -> str:
    return re.sub(r"([|<*\\])", r"\\\1", text)


def describe_type(details: str) -> str:
    """From what follows a property's flags."""
    if boxed := re.match(r'Boxed pointer of type "(\w+)"', details):
        return f"`{boxed[1]}`"
    kind = re.split(r'\.| "', details)[0]
    kind = TYPES.get(kind, kind.lower())
    if span := re.search(r"Range: +(\S+) - +(\S+)", details):
        return f"{kind}, " + (f"from {span[1]}" if span[2] in LIMITS else f"{span[1]} to {span[2]}")
    return kind


def describe_property(name: str, meaning: str, flags: str, details: str) -> str:
    found = re.search(r'Default: +(?:\w+, )?(?:"(.*)"|(\S+))', details)
    default = (found[1] or found[2] or "") if found else ""
    default = "" if default in ("", "null") else f"`{default}`"
    meaning = cell(meaning.rstrip(".")) + "."
    if "writable" not in flags:
        meaning, default = meaning + " *Read-only.*", ""
    elif "only in NULL or READY" in flags:
        meaning += " *At the start.*"
    for nick, about in re.findall(r"^ +\(\w+\): (\S+) +- (.*)", details, re.MULTILINE):
        meaning += f"<br>`{nick}`: {cell(about)}"
    return f"| `{name}` | {describe_type(details)} | {default} | {meaning} |"


def describe_element(name: str) -> str:
    text = inspect(name)
    pads = [
        f"`{pad}` (`{media}`" + (", on request)" if "request" in presence else ")")
        for pad, presence, media in re.findall(
            r"template: '(.*)'\n +Availability: (.*)\n +Capabilities:\n +([\w/-]+)", text
        )
    ]
    lines = ["| Property | Type | Default | Meaning |", "|---|---|---|---|"]
    for entry in re.split(r"\n(?=  \S)", "\n" + section(text, "Element Properties"))[1:]:
        head, flags, details = entry.strip().split("\n", 2)
        key, meaning = (part.strip() for part in head.split(":", 1))
        if key not in INHERITED:
            lines.append(describe_property(key, meaning, flags, details.strip()))
    lines += ["", f"Pads: {', '.join(sorted(pads))}."]
    if signals := re.findall(r'^  "([\w-]+)"', section(text, "Element Signals"), re.MULTILINE):
        lines[-1] += f" Signals: {', '.join(f'`{signal}`' for signal in signals)}."
    return "\n".join(lines)


def update(page: str) -> str:
    """An element that the page lacks gets a section at its end."""
    for name in re.findall(r"^  (tpu\w+): ", inspect("tpu"), re.MULTILINE):
        if name.endswith("provider"):
            continue
        start, end = f"<!-- gst-inspect-1.0 {name} -->\n", f"<!-- end of {name} -->\n"
        if start not in page:
            page += f"\n## {name}\n\n{start}{end}"
        before, after = page.split(start)[0], page.split(end)[1]
        page = f"{before}{start}\n{describe_element(name)}\n\n{end}{after}"
    return page


if __name__ == "__main__":
    updated = update(Path(sys.argv[1]).read_text(encoding="utf-8"))
    Path(sys.argv[2]).write_text(updated, encoding="utf-8")

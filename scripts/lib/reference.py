# SPDX-License-Identifier: LGPL-2.1-or-later
"""Copies a page, with the part between each element's markers made from gst-inspect-1.0.

Usage: reference.py PAGE OUTPUT
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

INHERITED = {"name", "parent", "qos"}
TYPES = {"Unsigned Integer": "integer", "Integer64": "integer", "Unsigned Integer64": "integer"}
LIMITS = {str(2**31 - 1), str(2**32 - 1), str(2**63 - 1), str(2**64 - 1)}


class Property(NamedTuple):
    name: str
    meaning: str
    flags: str
    details: str

    @property
    def kind(self) -> str:
        if boxed := re.match(r'Boxed pointer of type "(\w+)"', self.details):
            return boxed[1]
        return re.split(r'\.| "', self.details)[0]

    @property
    def span(self) -> tuple[str, str] | None:
        found = re.search(r"Range: +(\S+) - +(\S+)", self.details)
        return (found[1], found[2]) if found else None

    @property
    def default(self) -> str:
        found = re.search(r'Default: +(?:\w+, )?(?:"(.*)"|(\S+))', self.details)
        text = (found[1] or found[2] or "") if found else ""
        return "" if text == "null" or "writable" not in self.flags else text

    @property
    def choices(self) -> list[tuple[str, str, str]]:
        """An enumeration's numbers, nicks and meanings."""
        return re.findall(r"^ +\((\w+)\): (\S+) +- (.*)", self.details, re.MULTILINE)


def inspect(name: str) -> str:
    env = {**os.environ, "LC_ALL": "C.UTF-8"}
    return subprocess.check_output(["gst-inspect-1.0", "--no-colors", name], env=env, text=True)


def section(text: str, title: str) -> str:
    found = re.search(rf"^{title}:\n(.*?)(?=^\S|\Z)", text, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def list_elements() -> list[str]:
    names = re.findall(r"^  (tpu\w+): ", inspect("tpu"), re.MULTILINE)
    return [name for name in names if not name.endswith("provider")]


def list_properties(text: str) -> list[Property]:
    found = []
    for entry in re.split(r"\n(?=  \S)", "\n" + section(text, "Element Properties"))[1:]:
        head, flags, details = entry.strip().split("\n", 2)
        name, meaning = (part.strip() for part in head.split(":", 1))
        if name not in INHERITED:
            found.append(Property(name, meaning, flags, details.strip()))
    return found


def cell(text: str) -> str:
    return re.sub(r"([|<*\\])", r"\\\1", text)


def describe_type(entry: Property) -> str:
    if entry.kind.startswith("Gst"):
        return f"`{entry.kind}`"
    kind = TYPES.get(entry.kind, entry.kind.lower())
    if entry.span:
        low, high = entry.span
        return f"{kind}, " + (f"from {low}" if high in LIMITS else f"{low} to {high}")
    return kind


def describe_property(entry: Property) -> str:
    default = entry.default and f"`{entry.default}`"
    meaning = cell(entry.meaning.rstrip(".")) + "."
    if "writable" not in entry.flags:
        meaning += " *Read-only.*"
    elif "only in NULL or READY" in entry.flags:
        meaning += " *At the start.*"
    for _, nick, about in entry.choices:
        meaning += f"<br>`{nick}`: {cell(about)}"
    return f"| `{entry.name}` | {describe_type(entry)} | {default} | {meaning} |"


def describe_element(name: str) -> str:
    text = inspect(name)
    pads = [
        f"`{pad}` (`{media}`" + (", on request)" if "request" in presence else ")")
        for pad, presence, media in re.findall(
            r"template: '(.*)'\n +Availability: (.*)\n +Capabilities:\n +([\w/-]+)", text
        )
    ]
    lines = ["| Property | Type | Default | Meaning |", "|---|---|---|---|"]
    lines += map(describe_property, list_properties(text))
    lines += ["", f"Pads: {', '.join(sorted(pads))}."]
    for kind in ("Signals", "Actions"):
        if signals := re.findall(r'^  "([\w-]+)"', section(text, f"Element {kind}"), re.MULTILINE):
            lines[-1] += f" {kind}: {', '.join(f'`{signal}`' for signal in signals)}."
    return "\n".join(lines)


def update(page: str) -> str:
    """An element that the page lacks gets a section at its end."""
    for name in list_elements():
        start, end = f"<!-- gst-inspect-1.0 {name} -->\n", f"<!-- end of {name} -->\n"
        if start not in page:
            page += f"\n## {name}\n\n{start}{end}"
        before, after = page.split(start)[0], page.split(end)[1]
        page = f"{before}{start}\n{describe_element(name)}\n\n{end}{after}"
    return page


if __name__ == "__main__":
    updated = update(Path(sys.argv[1]).read_text(encoding="utf-8"))
    Path(sys.argv[2]).write_text(updated, encoding="utf-8")

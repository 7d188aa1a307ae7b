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
LIMITS = {str(2**31 - 1), str(2**32 - 1), str(2**63 - 1), str(2**64 - 1)}
# A longer list of choices is explained on the page of its topic.
MOST_EXPLAINED = 5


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


def describe_property(entry: Property) -> str:
    name = f"`{entry.name}`" + ("†" if "only in NULL or READY" in entry.flags else "")
    default = entry.default and f"`{entry.default}`"
    if entry.span and entry.span[1] not in LIMITS:
        default += f" ({entry.span[0]}..{entry.span[1]})"
    meaning = cell(entry.meaning.rstrip(".")) + "."
    if "writable" not in entry.flags:
        meaning += " *Read-only.*"
    if len(entry.choices) > MOST_EXPLAINED:
        meaning += "<br>" + ", ".join(f"`{nick}`" for _, nick, _ in entry.choices)
    else:
        meaning += "".join(f"<br>`{nick}`: {cell(about)}" for _, nick, about in entry.choices)
    return f"| {name} | {default} | {meaning} |"


def describe_element(name: str) -> str:
    """A property that is the same on tpuinfer is only named."""
    rows = {entry.name: describe_property(entry) for entry in list_properties(inspect(name))}
    known = [] if name == "tpuinfer" else list_properties(inspect("tpuinfer"))
    shared = [entry.name for entry in known if rows.get(entry.name) == describe_property(entry)]
    lines = ["| Property | Default (range) | Meaning |", "|---|---|---|"]
    lines += [row for key, row in rows.items() if key not in shared]
    if shared:
        lines += ["", f"These are as on `tpuinfer`: {', '.join(f'`{key}`' for key in shared)}."]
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

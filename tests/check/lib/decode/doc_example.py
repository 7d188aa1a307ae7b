# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the C of "Adding a family" from the page given, so that the build compiles it."""

import sys
from pathlib import Path

section = Path(sys.argv[1]).read_text(encoding="utf-8").split("## Adding a family\n")[1]
print(section.split("```c\n")[1].split("```")[0])

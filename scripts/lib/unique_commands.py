# SPDX-License-Identifier: LGPL-2.1-or-later
"""unique_commands.py FOLDER DATABASE...: merges compilation databases into one in FOLDER, with the
first command for each file, and lists the files, the longest first, so that parallel
work on them ends together.
"""

import json
import sys
from pathlib import Path

folder, *databases = map(Path, sys.argv[1:])
commands: dict[Path, object] = {}
for database in databases:
    for command in json.loads(database.read_text()):
        source = Path(command["directory"], command["file"]).resolve()
        # A build that was configured earlier may name files that have since moved.
        if source.exists():
            commands.setdefault(source, command)
(folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
longest_first = sorted(commands, key=lambda path: path.stat().st_size, reverse=True)
print(*(path.relative_to(Path.cwd()) for path in longest_first), sep="\n")

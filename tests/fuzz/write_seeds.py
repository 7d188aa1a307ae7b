# SPDX-License-Identifier: LGPL-2.1-or-later
"""write_seeds.py SEEDS.py STAMP: writes what its seeds() returns to seeds/TARGET/ beside STAMP."""

import runpy
import shutil
import sys
from pathlib import Path

script, stamp = map(Path, sys.argv[1:])
tests = Path(__file__).resolve().parent.parent
sys.path[:0] = map(str, [script.parent, tests / "models", tests / "edgetpu"])

for target, seeds in runpy.run_path(str(script))["seeds"]().items():
    folder = stamp.parent / "seeds" / target
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for index, seed in enumerate(seeds):
        (folder / str(index)).write_bytes(seed)
stamp.touch()

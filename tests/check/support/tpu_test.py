# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the suites that run whole programs share."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
SHARED = SOURCE.parent / "shared"
BUILD = Path(os.environ["TEST_BUILD_DIR"])
MODELS = BUILD / "tests/models"
DETECTOR = MODELS / "bright-box.onnx"
TOOL = BUILD / "tools/gst-tpu"
# LiteRT prints this once, and has no call to turn it off.
LITERT_GREETING = "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"


def run(*words, status=0, env=None):
    """Criticals stay fatal even in an `env` that is made from nothing."""
    env = env and {"G_DEBUG": os.environ["G_DEBUG"], **env}
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, env=env, check=False
    )
    assert done.returncode == status, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def main():
    result = unittest.main(exit=False).result
    # These are in the form of the C suites' lines, which scripts/test reads.
    for _, reason in result.skipped:
        print(f"SKIPPED: {reason}")
    print(
        f"Checks: {result.testsRun}, Failures: {len(result.failures)}, Errors: {len(result.errors)}"
    )
    sys.exit(not result.wasSuccessful())

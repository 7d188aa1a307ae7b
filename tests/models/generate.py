# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the models that the suites run, so that no binary file is kept in the repository."""

import argparse
from pathlib import Path

import backend_onnx_models
import backend_tflite_models
import cut_models
import element_models
import size_models
import tool_models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stamp", type=Path, help="the file to touch, beside which the models go")
    stamp = parser.parse_args().stamp
    for module in (
        element_models,
        backend_onnx_models,
        backend_tflite_models,
        cut_models,
        size_models,
        tool_models,
    ):
        for name, content in module.models().items():
            stamp.with_name(name).write_bytes(content)
    stamp.touch()


if __name__ == "__main__":
    main()

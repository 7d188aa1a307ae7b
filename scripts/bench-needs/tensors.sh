# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The version of ONNX Runtime is that of scripts/setup.
install_python_packages onnxruntime==1.24.2 onnx==1.24.0 numpy==2.4.6 orjson==3.13.0

# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The peers of the speed benchmark, in the versions of scripts/setup. OpenVINO's only other
# dependency is its telemetry, which is left out.

install_python_packages onnxruntime==1.24.2
install_python_packages --no-deps openvino==2026.5.1

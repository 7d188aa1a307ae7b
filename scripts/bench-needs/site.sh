# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

source scripts/lib/street.sh
fetch_street
install_packages ffmpeg gir1.2-gst-rtsp-server-1.0 python3-gi
install_python_packages opencv-python-headless==5.1.0.95
# Its only other dependency is NumPy. This leaves out its telemetry.
install_python_packages --no-deps openvino==2026.5.1

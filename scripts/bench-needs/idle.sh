# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

install_packages ffmpeg gir1.2-gst-rtsp-server-1.0 python3-gi

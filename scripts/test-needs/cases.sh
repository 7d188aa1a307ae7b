# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The acceptance cases in ../shared make their inputs with these.
[[ ! -d ../shared/cases ]] || test_packages+=(ffmpeg gir1.2-gst-plugins-base-1.0 python3-pil)

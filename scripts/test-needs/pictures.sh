# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests of pictures write their inputs with Pillow, and those of videos with ffmpeg.
test_packages+=(ffmpeg python3-pil)

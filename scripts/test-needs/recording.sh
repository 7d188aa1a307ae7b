# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# ffprobe and ffmpeg read the clips.
test_packages+=(ffmpeg)

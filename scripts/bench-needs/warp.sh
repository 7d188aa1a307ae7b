# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

install_packages g++ libopencv-imgproc-dev

# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests of pictures write their inputs with Pillow.
test_packages+=(python3-pil)

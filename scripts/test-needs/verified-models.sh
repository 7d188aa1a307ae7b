# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# Keys and signatures are tested both ways against it.
test_packages+=(minisign)

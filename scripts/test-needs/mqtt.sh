# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests start their own brokers on free ports of loopback, and use no system service.
test_packages+=(mosquitto openssl)

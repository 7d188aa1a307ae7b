# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

source scripts/lib/street.sh
fetch_street

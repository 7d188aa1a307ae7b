# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

source scripts/test-needs/triton.sh
fetch_triton
if [[ -f .deps/triton/pinned && ! -f .deps/triton/pinned-client ]]; then
  say "Installing tritonclient into .deps/triton with pip"
  .deps/triton/bin/python -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --no-warn-conflicts 'tritonclient[http]==2.75.0' numpy==1.26.4
  touch .deps/triton/pinned-client
fi

# SPDX-License-Identifier: LGPL-2.1-or-later
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # The oldest system that is supported, and the one whose linters the code is held to.
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install git
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - name: Trust the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: build*/meson-logs/

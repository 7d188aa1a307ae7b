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
    name: GStreamer ${{ matrix.gstreamer }}, ${{ matrix.stages }}
    runs-on: ubuntu-24.04
    container: ${{ matrix.image }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 12 is the oldest system that is supported. Its GStreamer has no analytics library.
          - { image: 'debian:12', gstreamer: '1.22', stages: suites sanitize threads }
          - { image: 'debian:13', gstreamer: '1.26', stages: suites }
          # The code is held to Debian 12's linters, which see the analytics code in this job.
          - { image: 'debian:12', gstreamer: '1.28', stages: new-gstreamer lint }
    steps:
      - name: Install git
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - name: Trust the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # scripts/test uses it to bring GStreamer 1.28, Triton and ONNX Runtime's header.
      - name: Install micromamba
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          post-cleanup: none
      # Without it the 1.28 stage would be skipped, and pass.
      - run: micromamba --version
      - run: scripts/test ${{ matrix.stages }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ matrix.gstreamer }}
          path: |
            build*/meson-logs/
            build/lint.log

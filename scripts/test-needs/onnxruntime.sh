# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_fetchers+=(fetch_onnxruntime_headers)

fetch_onnxruntime_headers() {
  # One test holds our declarations of ONNX Runtime to its real header, and is skipped without it.
  if command -v micromamba >/dev/null && [[ ! -d .deps/onnxruntime-cpp/include ]]; then
    say "Installing ONNX Runtime's headers into .deps/onnxruntime-cpp with micromamba"
    micromamba create --quiet --yes --no-deps --prefix "$PWD/.deps/onnxruntime-cpp" \
      --channel conda-forge 'onnxruntime-cpp>=1.24=*cpu*' >/dev/null || say "They are not to be had."
  fi
}

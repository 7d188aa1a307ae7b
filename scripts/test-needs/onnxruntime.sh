# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_fetchers+=(fetch_onnxruntime_headers fetch_qnn)

fetch_onnxruntime_headers() {
  # One test holds our declarations of ONNX Runtime to its real header, and is skipped without it.
  if command -v micromamba >/dev/null && [[ ! -d .deps/onnxruntime-cpp/include ]]; then
    say "Installing ONNX Runtime's headers into .deps/onnxruntime-cpp with micromamba"
    micromamba create --quiet --yes --no-deps --prefix "$PWD/.deps/onnxruntime-cpp" \
      --channel conda-forge 'onnxruntime-cpp>=1.24=*cpu*' >/dev/null || say "They are not to be had."
  fi
}

# Qualcomm's plug-in, whose x86 library emulates its NPU. It is proprietary, so only tests get it.
fetch_qnn() {
  local folder=.deps/qnn
  [[ $(uname -m) == x86_64 && ! -d $folder ]] || return 0
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip

  say "Downloading the wheel onnxruntime-qnn into $folder"
  rm -rf "$folder.part"
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
    --python-version 3.11 --platform manylinux_2_35_x86_64 --dest "$folder.part" \
    onnxruntime-qnn==2.7.0 ||
    die "pip cannot download onnxruntime-qnn. Check the network, and pip's configuration."
  mv "$folder.part"/*.whl "$folder.part/wheel.part"
  keep_if_verified "$folder.part/wheel" \
    c56c01562b8534fe8980cfea4601408d950c065f8251fb862ce82101c52c9849
  unzip -q "$folder.part/wheel" 'onnxruntime_qnn/*' 'onnxruntime_qnn.libs/*' -d "$folder.part"
  rm "$folder.part/wheel"
  mv "$folder.part" "$folder"
}

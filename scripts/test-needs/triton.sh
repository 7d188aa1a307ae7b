# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_packages+=(openssl)
test_fetchers+=(fetch_triton)

# NVIDIA's wheel holds the real server with its Python back end, which needs a libpython to match.
install_triton() {
  local prefix=$PWD/.deps/triton packages server
  packages=$prefix/lib/python3.12/site-packages
  server=$packages/pytriton/tritonserver
  rm -rf "$prefix"
  micromamba create --quiet --yes --no-pyc --prefix "$prefix" --channel conda-forge python=3.12 pip >/dev/null &&
    "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --no-deps \
      --root-user-action=ignore --only-binary=:all: "$@" &&
    cp "$server/python_backend_stubs/3.12/triton_python_backend_stub" "$server/backends/python/" &&
    chmod +x "$server/bin/tritonserver" "$server/backends/python/triton_python_backend_stub" &&
    echo "$*" >"$prefix/pinned"
}

fetch_triton() {
  # The tests against it are skipped without it.
  local wheels=(nvidia-pytriton==0.7.0 numpy==1.26.4 onnxruntime==1.24.2)
  if command -v micromamba >/dev/null && [[ $(cat .deps/triton/pinned 2>/dev/null) != "${wheels[*]}" ]]; then
    say "Installing Triton into .deps/triton with micromamba and pip"
    install_triton "${wheels[@]}" || say "It is not to be had."
  fi
}

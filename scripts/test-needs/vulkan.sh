# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_packages+=(libvulkan1)
test_fetchers+=(fetch_lavapipe)

# The tests of LiteRT's GPU run on Mesa's software driver, and are skipped without it. Debian 12's
# is too old.
fetch_lavapipe() {
  if command -v micromamba >/dev/null && [[ ! -f .deps/lavapipe/lib/libvulkan_lvp.so ]]; then
    say "Installing a software Vulkan driver into .deps/lavapipe with micromamba"
    micromamba create --quiet --yes --prefix "$PWD/.deps/lavapipe" --channel conda-forge \
      'mesa-lavapipe=26.2' >/dev/null || say "It is not to be had."
  fi
}

# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_fetchers+=(fetch_aarch64_tools)

# The NEON kernels are checked under emulation, and skipped where these cannot be installed, as
# beside gcc-multilib. An AArch64 machine runs them itself.
fetch_aarch64_tools() {
  [[ $(uname -m) == x86_64 ]] || return 0
  (install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user) ||
    say "The NEON kernels will not be checked."
}

# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# The tests start their own brokers on free ports of loopback, and use no system service.
test_packages+=(mosquitto mosquitto-clients openssl)
test_fetchers+=(fetch_home_assistant)

# It needs a newer Python than Debian has.
fetch_home_assistant() {
  local prefix=$PWD/.deps/home-assistant version=2026.12.4
  command -v micromamba >/dev/null && [[ ! -f $prefix/$version ]] || return 0
  say "Installing Home Assistant $version into .deps/home-assistant with micromamba"
  if micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge python=3.14 uv >/dev/null &&
    "$prefix/bin/uv" pip install --quiet --no-cache --python "$prefix/bin/python" \
      homeassistant=="$version" paho-mqtt==2.1.0 aiohasupervisor==0.11.0; then
    touch "$prefix/$version"
  else
    say "It is not to be had."
  fi
}

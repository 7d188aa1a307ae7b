# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_packages+=(chromium chromium-driver python3-pil python3-selenium)
test_fetchers+=(fetch_promtool)

# Installing Debian's package would start a Prometheus server, so only this program is unpacked.
fetch_promtool() {
  [[ ! -x .deps/promtool/promtool ]] || return 0
  say "Unpacking promtool into .deps/promtool, from Debian's package"
  mkdir -p .deps/promtool
  (
    cd .deps/promtool &&
      apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus &&
      dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 ./usr/bin/promtool &&
      rm prometheus_*.deb
  ) || die "Cannot download the package prometheus. Run apt-get update, and try again."
}

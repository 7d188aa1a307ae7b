# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The peers of the pipeline benchmark. One that cannot be had is reported as absent.

# Upstream's onnxinference is packaged from Debian testing on. Its libraries are loaded from outside
# the folder, so the packages are only unpacked: none of their scripts is run, and nothing as root.
fetch_debian_testing() {
  local root=$PWD/.deps/debian-testing package
  [[ -f $root/complete ]] && return
  install_packages debootstrap debian-archive-keyring fakeroot
  say "Unpacking GStreamer from Debian testing into .deps/debian-testing"
  rm -rf "$root"
  if ! fakeroot /usr/sbin/debootstrap --download-only --variant=minbase \
    --include=libre2-11,gstreamer1.0-libav,gstreamer1.0-plugins-bad,gstreamer1.0-plugins-good \
    testing "$root" '' sid >.deps/debootstrap.log 2>&1; then
    say "It is not to be had; .deps/debootstrap.log says why."
    return
  fi
  for package in "$root"/var/cache/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
    rm "$package"
  done
  touch "$root/complete"
}

fetch_debian_testing
# The version of ONNX Runtime is that of scripts/setup.
install_python_packages onnxruntime==1.24.2 opencv-python-headless==5.1.0.95

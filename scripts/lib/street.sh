# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# OpenCV's clip of people walking past a fixed camera. Needs fetch.sh.

fetch_street() {
  local file=.deps/demo/vtest.avi folder
  local checksum=45cddc9490be69345cbdab64ca583be65987e864ca408038e648db99e10516cf
  has_checksum "$file" "$checksum" && return
  say "Downloading ${file##*/}, from the package opencv-doc"
  mkdir -p "${file%/*}"
  folder=$(mktemp -d)
  (cd "$folder" && apt-get download -qq opencv-doc) || die "apt-get cannot download opencv-doc."
  dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -xO --wildcards '*/data/vtest.avi' >"$file.part"
  rm -r "$folder"
  keep_if_verified "$file" "$checksum"
}

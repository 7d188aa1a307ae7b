# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

test_packages+=(
  debian-archive-keyring gir1.2-gst-rtsp-server-1.0 gobject-introspection libgirepository1.0-dev
  python3-gi python3-gst-1.0 python3-jsonschema
)
test_fetchers+=(fetch_new_gstreamer)

# For scripts/test-new-gstreamer, which says that it is skipped without it.
fetch_new_gstreamer() {
  local prefix=$PWD/.deps/gstreamer-1.28 version=1.28.3
  command -v micromamba >/dev/null || return 0
  if [[ ! -f $prefix/lib/pkgconfig/gstreamer-analytics-1.0.pc ]]; then
    say "Installing GStreamer $version into .deps/gstreamer-1.28 with micromamba"
    if ! micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
      {gstreamer,gst-plugins-{base,good,bad}}="$version" glib zlib expat >/dev/null; then
      say "It is not to be had."
      return 0
    fi
  fi
  [[ -f $prefix/lib/gstreamer-1.0/libgstanalyticsoverlay.so ]] ||
    fetch_analytics_overlay "$prefix/lib/gstreamer-1.0" ||
    say "Debian 13's objectdetectionoverlay is not to be had."
}

# fetch_analytics_overlay FOLDER: conda-forge builds no objectdetectionoverlay, so this unpacks that
# one plugin from Debian 13's package. The system's own package lists are left alone.
fetch_analytics_overlay() {
  local mirror folder status=0
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || return 1
  say "Downloading objectdetectionoverlay from Debian 13"
  folder=$(mktemp -d)
  mkdir -p "$folder/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages]" \
    "$mirror trixie main" >"$folder/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$folder/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$folder")
  chmod a+rx "$folder"
  (cd "$folder" && "${apt[@]}" update && "${apt[@]}" download gstreamer1.0-plugins-bad &&
    dpkg-deb --extract ./*.deb . &&
    cp usr/lib/*/gstreamer-1.0/libgstanalyticsoverlay.so "$1") || status=$?
  rm -r "$folder"
  return "$status"
}

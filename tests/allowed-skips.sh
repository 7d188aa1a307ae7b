# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The reasons for which scripts/test lets a test, a suite or a stage be skipped, and when. Any other
# skip fails, so that a broken download or back end cannot pass as a green run.

# skip_is_allowed REASON BUILD
skip_is_allowed() {
  local build=$2
  case $1 in
    '../shared/'*' is absent') [[ ! -d ../shared ]] ;;

    # These come from conda-forge.
    'GStreamer 1.28 is absent'* | 'Triton is not installed'* | "ONNX Runtime's header is absent" | \
      'lavapipe is absent' | 'Home Assistant is not installed')
      ! command -v micromamba >/dev/null
      ;;

    'DMA_DRM came with GStreamer 1.24') gstreamer_is_before 1.24 "$build" ;;
    'segmentation mtds need GStreamer 1.26') gstreamer_is_before 1.26 "$build" ;;
    'this GStreamer has no ioutracker') gstreamer_is_before 1.28 "$build" ;;
    # conda-forge builds none, and Debian 13's is fetched only on Debian.
    'this GStreamer has no objectdetectionoverlay')
      [[ $build == build-1.28 ]] && ! grep -qx ID=debian /etc/os-release
      ;;
    "upstream's "*' leaks') [[ $build == build-sanitize || $build == build-1.28 ]] ;;

    # These depend on the machine.
    "Qualcomm's plug-in is absent") [[ $(uname -m) != x86_64 ]] ;;
    'NEON is checked with '*) dpkg-query -s gcc-multilib &>/dev/null ;;
    'this CPU runs the plain C kernels alone') ! grep -qwE 'avx2|asimd' /proc/cpuinfo ;;
    'the kernel does not count what threads run') ! grep -qs '^[1-9]' /proc/$$/schedstat ;;
    'there is no IPv6 loopback') ! grep -qs '^0\{31\}1 ' /proc/net/if_inet6 ;;
    *) false ;;
  esac
}

# gstreamer_is_before VERSION BUILD
gstreamer_is_before() { [[ $2 != build-1.28 ]] && ! pkg-config --atleast-version="$1" gstreamer-1.0; }

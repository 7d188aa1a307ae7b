# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Two published ByteTracks, and the metrics with their sequences. They have a folder of their own,
# since their OpenCV would replace that of the other peers.

tracking_peers=(trackers==2.6.1 supervision==0.27.0.post1 motmetrics==1.4.0)
if [[ $(cat .deps/tracking-peers/complete 2>/dev/null) != "${tracking_peers[*]}" ]]; then
  install_packages python3-venv libgl1
  say "Installing with pip into .deps/tracking-peers: ${tracking_peers[*]}"
  python3 -m venv .deps/tracking-peers
  .deps/tracking-peers/bin/pip install --quiet --disable-pip-version-check --only-binary=:all: \
    "${tracking_peers[@]}" || die "pip cannot install ${tracking_peers[*]}. Check the network."
  echo "${tracking_peers[*]}" >.deps/tracking-peers/complete
fi

# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later

# quote TEXT: prints it as one value of a gst-launch line, whatever is in it.
quote() {
  local text=${1//\\/\\\\}
  printf '"%s"' "${text//\"/\\\"}"
}

# Where tpumeta must write for its lines to reach the script's standard output.
# shellcheck disable=SC2034 # The scripts that source this file use it.
stdout=/dev/fd/3

# launch WORDS...: becomes gst-launch-1.0, with its warnings on standard error. gst-launch prints
# them on standard output among its chatter, which can hold a camera's password, and -q hides both.
launch() {
  ORT_DISABLE_TELEMETRY=1 LANGUAGE=en exec gst-launch-1.0 --no-position "$@" 3>&1 > >(
    trap '' INT TERM
    exec sed -un -e '/^WARNING: \|^progress /p' -e '/^INFO:/{n;p}' >&2
  )
}

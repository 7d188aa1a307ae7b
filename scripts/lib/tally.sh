# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Adds up the suites' results from Meson's log. The caller has changed to the top of the checkout.

source tests/allowed-skips.sh

passed=0 failed=0 skipped=0

# tally BUILD COMMAND...: runs a command that tests in BUILD, and adds its tests to the three totals.
# A skip counts as a failure unless tests/allowed-skips.sh allows it.
tally() {
  local build=$1 log=$1/meson-logs/testlog.txt status=0 checks bad count reason skips=0
  rm -f "$log"
  "${@:2}" || status=$?
  if [[ ! -f $log ]]; then
    echo "FAILED: no suite ran in $build"
    failed=$((failed + 1))
    return
  fi

  # Status 77 is how a whole program tells Meson that it is skipped.
  while read -r count reason; do
    skips=$((skips + count))
    if skip_is_allowed "$reason" "$build"; then
      echo "$count skipped: $reason"
      skipped=$((skipped + count))
    else
      echo "FAILED: $count skipped, which tests/allowed-skips.sh does not allow here: $reason"
      failed=$((failed + count))
    fi
  done < <(sed -n 's/^SKIPPED: //p; s/^result: *\(exit status 77\)$/\1/p' "$log" | sort | uniq -c)

  read -r checks bad < <(awk -F '[:,] *' '
    /Checks: [0-9]+, Failures/ { checks += $(NF - 4); bad += $(NF - 2) + $NF }
    END { print checks + 0, bad + 0 }' "$log")
  passed=$((passed + (checks > bad + skips ? checks - bad - skips : 0)))
  # A suite that died has no such line, and a stage may neither test nor skip anything.
  ((bad > 0 || (status == 0 && checks + skips > 0))) || bad=1
  failed=$((failed + bad))
}

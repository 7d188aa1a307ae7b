/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A compiled model: its operator, package and layers, and the transfers and relayout of a run. */

#include "tpu-dry-run.h"
#include "tpu-fuzz.h"
#include "tpu-host.h"

void
tpu_fuzz (GBytes *input)
{
  g_autoptr (GError) error = NULL;

  if (coral_dry_run (input, &error))
    g_assert_no_error (error);
  else
    g_assert_true (g_utf8_validate (error->message, -1, NULL));
}

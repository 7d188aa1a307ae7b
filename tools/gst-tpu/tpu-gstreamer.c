/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Starts GStreamer for a subcommand, with a debug log that shows no secrets. */

#include "tpu-commands.h"
#include "tpu-secrets.h"

#include "gst/tpu/gsttpu-private.h"

void
tpu_command_start_gstreamer (gboolean with_plugins)
{
  if (!with_plugins)
    g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  tpu_secrets_guard_debug_log ();
  tpu_log_to_gstreamer ();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GStreamer's debug log, for the tests that read it. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Turns on all of the categories "tpu*", and keeps their lines in place of printing them. */
void capture_debug_log (void);

/* Returns: (transfer full): the lines since the last call, each as
 * "CATEGORY:LEVEL <OBJECT> TEXT (FILE FUNCTION)" */
gchar *take_debug_log (void);

G_END_DECLS

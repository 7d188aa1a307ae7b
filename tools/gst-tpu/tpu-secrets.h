/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps the addresses on the command line out of whatever quotes an argument, and out of
 * GStreamer's debug log. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Called once, before there is a second thread. */
void tpu_secrets_note (gchar **args);

/* Returns: (transfer full): @text with each of those addresses as from tpu_address_show() */
gchar *tpu_secrets_hide (const gchar *text);

/* Called after gst_init(). Elements log their URIs, whole and in parts. */
void tpu_secrets_guard_debug_log (void);

G_END_DECLS

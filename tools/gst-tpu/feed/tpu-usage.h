/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Errors in what a user typed, which the command tells from failures by their domain. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Sets a G_OPTION_ERROR. Returns: FALSE */
gboolean tpu_set_usage_error (GError **error, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

G_END_DECLS

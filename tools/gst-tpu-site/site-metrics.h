/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The cameras' numbers for Prometheus. */

#pragma once

#include <json-glib/json-glib.h>

/* @cameras is from site_describe_cameras(). Returns: (transfer full): the text format 0.0.4 */
gchar *site_format_metrics (JsonArray *cameras);

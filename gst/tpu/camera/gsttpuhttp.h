/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Keeps a camera's password out of GStreamer's debug log.
 *
 * souphttpsrc puts the headers of its request, which hold the authorization, in a message and in an
 * event. A bus logs each message before any handler sees it, so only a subclass can withhold one.
 */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Returns: (transfer floating) (nullable): the source element for @location. If that is a
 * souphttpsrc, it tells nobody the headers of its request. */
GstElement *gst_tpu_make_discreet_source (const gchar *location);

G_END_DECLS

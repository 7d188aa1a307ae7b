/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An unreliable HTTP camera on loopback. Each connection gets the film from its start, and may
 * change its size, end early or fall silent. Some are refused, or get something that is no video.
 */

#pragma once

#include <glib.h>

typedef struct _Server Server;

/* It sends MJPEG, or with @is_h264 a stream of that. */
Server *server_new (gboolean is_h264);
void server_free (Server *server);

/* Returns: (transfer full) */
gchar *server_get_uri (const Server *server);

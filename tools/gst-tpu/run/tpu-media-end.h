/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Most demuxers take a file that is cut short for one that ends. So the file's own structure is
 * asked. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Whether @path is an MP4, QuickTime, AVI, Matroska or WebM file that is
 * shorter than its headers say. */
gboolean tpu_media_lacks_end (const gchar *path);

G_END_DECLS

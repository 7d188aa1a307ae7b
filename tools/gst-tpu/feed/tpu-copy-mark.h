/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The comment at the end of an annotated copy, by which a later run knows that it may replace the
 * file. Viewers and players pass over it. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef enum {
  TPU_COPY_PNG,
  TPU_COPY_JPEG,
  TPU_COPY_VIDEO,
  TPU_N_COPY_KINDS,
} TpuCopyKind;

/* @fd is a whole file of @kind, open for reading and writing. Returns: FALSE with errno set */
gboolean tpu_copy_mark (gint fd, TpuCopyKind kind);

/* Whether there is nothing at @path, or nothing but a marked copy. */
gboolean tpu_copy_may_replace (const gchar *path, TpuCopyKind kind);

G_END_DECLS

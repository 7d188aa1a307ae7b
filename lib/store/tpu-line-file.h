/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A file that only ever holds whole lines. All who open one file share it, in one process or in
 * several, and their lines alternate. Lines go to the file that has the name at the time, so a log
 * can be rotated. Safe from any thread. */

#pragma once

#include "tpu-output.h"

G_BEGIN_DECLS

typedef struct _TpuLineFile TpuLineFile;

/**
 * tpu_line_file_open:
 * @path: "-" is standard output
 * @kind: a file that holds something else is refused, and a trace is not shared between processes
 *
 * Lines are added to what the file holds.
 *
 * Returns: (transfer full) (nullable)
 */
TpuLineFile *tpu_line_file_open (const gchar *path, TpuOutputKind kind, GError **error);
void tpu_line_file_close (TpuLineFile *file);

/**
 * tpu_line_file_replace:
 * @is_refused: (out) (optional): whether another process is why the old lines stay
 *
 * Asks, at most once for each tpu_line_file_open(), that what the file held before be removed. That
 * happens when all who opened it have asked, unless another process has used the file meanwhile.
 */
gboolean tpu_line_file_replace (TpuLineFile *file, gboolean *is_refused, GError **error);

/* Writes all of @lines, or takes back the part that was written. */
gboolean tpu_line_file_write (TpuLineFile *file, const gchar *lines, gsize length, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuLineFile, tpu_line_file_close)

G_END_DECLS

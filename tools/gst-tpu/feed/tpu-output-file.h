/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A file that a run appends to, and that a checkpoint can vouch for. */

#pragma once

#include "tpu-checkpoint.h"
#include "tpu-paths.h"

G_BEGIN_DECLS

typedef struct _TpuOutputFile TpuOutputFile;

/**
 * tpu_output_file_open:
 * @path: "-" is standard output
 * @follow: whether @path may be a link
 * @inputs: what it must not be
 * @checkpoint: (nullable): must outlive the file, which must start with what its @group records
 *
 * Nothing is cut off until the first write, so a run that is refused loses nothing.
 *
 * Returns: (transfer full) (nullable): a file that other runs cannot open
 */
TpuOutputFile *tpu_output_file_open (const gchar *path, gboolean follow, TpuFileSet *inputs,
                                     TpuCheckpoint *checkpoint, const gchar *group, GError **error);
void tpu_output_file_free (TpuOutputFile *file);

/* Makes the first write follow the whole lines that the file has, and not replace them. It does
 * nothing after a write, or to a file with a checkpoint, which says what that file holds. */
gboolean tpu_output_file_keep_lines (TpuOutputFile *file, GError **error);

gboolean tpu_output_file_write (TpuOutputFile *file, gconstpointer data, gsize size,
                                GError **error);

/* Writes @line and a line end, and flushes. What a full disk took of it is cut off again. */
gboolean tpu_output_file_write_line (TpuOutputFile *file, const gchar *line, GError **error);

/* Hands all that was written to the system. */
gboolean tpu_output_file_flush (TpuOutputFile *file, GError **error);

/* Flushes, and replaces the first bytes. Not for a file with a checkpoint. */
gboolean tpu_output_file_patch (TpuOutputFile *file, gconstpointer data, gsize size,
                                GError **error);

/* Blocks until all that was written is on the disk, and notes it in the checkpoint. */
gboolean tpu_output_file_record (TpuOutputFile *file, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuOutputFile, tpu_output_file_free)

G_END_DECLS

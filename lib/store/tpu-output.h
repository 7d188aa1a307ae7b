/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What every writer asks before it changes a file that exists: whether the file is one of ours, and
 * whether another process is writing it. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* How each line of results begins. */
#define TPU_OUTPUT_RESULTS_START "{\"version\":"

typedef enum {
  TPU_OUTPUT_RESULTS, /* JSON Lines */
  TPU_OUTPUT_TRACE,
} TpuOutputKind;

/**
 * tpu_output_check_ours:
 *
 * A file is taken for an earlier output of @kind if it begins as one does, or if it is text and has
 * a name that only such an output would have. What is absent, empty or no regular file passes too.
 *
 * Returns: %FALSE if @path is plainly something else, such as a picture, a model or a label file
 */
gboolean tpu_output_check_ours (const gchar *path, TpuOutputKind kind, GError **error);

/**
 * tpu_output_claim:
 * @fd: a regular file that is open for writing, and unless @alone for reading too
 * @alone: whether to keep all other writers out, or only those that want to be alone
 *
 * The claim lasts until @fd is closed. Never blocks. Succeeds on a file system without locks.
 *
 * Returns: %FALSE if another writer's claim is in the way
 */
gboolean tpu_output_claim (gint fd, gboolean alone);

/* Returns: whether the file has a claim other than that of @fd */
gboolean tpu_output_is_shared (gint fd);

/* Makes processes that share a file or a pipe write in turn. It does not keep threads apart.
 * Returns: %FALSE if another process has the turn, unless @wait */
gboolean tpu_output_begin_turn (gint fd, gboolean wait);
void tpu_output_end_turn (gint fd);

G_END_DECLS

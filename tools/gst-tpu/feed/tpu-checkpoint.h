/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How far a run has come, so that the same command can resume it. The parts of a run each keep
 * their own group of values here. docs/command.md has the format. */

#pragma once

#include "runtime/tpu-tensor.h"
#include "store/tpu-key.h"
#include "tpu-digest.h"

G_BEGIN_DECLS

#define TPU_CHECKPOINT_VERSION 1

typedef struct _TpuCheckpoint TpuCheckpoint;

typedef struct {
  const gchar *path; /* (nullable): no checkpoint is kept */
  const TpuKey *key; /* (nullable): authenticates it, and must outlive it */
  gint64 interval;   /* nanoseconds from one save to the next */
} TpuCheckpointSettings;

/* What makes two runs the same. */
typedef struct {
  TpuDigest *model, *inputs, *settings;
} TpuRunIdentity;

void tpu_run_identity_init (TpuRunIdentity *identity);
void tpu_run_identity_clear (TpuRunIdentity *identity);

/* Returns: whether the file at @path is a checkpoint that lacks @key in @group. It is not verified.
 */
gboolean tpu_checkpoint_lacks (const gchar *path, const gchar *group, const gchar *key);

/* Returns: (transfer full) (nullable): the checkpoint in the file, or a new one if there is none */
TpuCheckpoint *tpu_checkpoint_open (const TpuCheckpointSettings *settings,
                                    const TpuRunIdentity *identity, GError **error);

/* As tpu_checkpoint_open(), for any @bytes (nullable) as the file's content. */
TpuCheckpoint *tpu_checkpoint_parse (GBytes *bytes, const TpuCheckpointSettings *settings,
                                     const TpuRunIdentity *identity, GError **error);
void tpu_checkpoint_free (TpuCheckpoint *checkpoint);

/* From the next save on, the run's inputs are known by @digest. */
void tpu_checkpoint_set_inputs (TpuCheckpoint *checkpoint, const TpuDigest *digest);

/* How many steps or files are done, and whether the outputs are complete. */
guint64 tpu_checkpoint_get_position (TpuCheckpoint *checkpoint);
gboolean tpu_checkpoint_is_finished (TpuCheckpoint *checkpoint);

/* Returns: (transfer none): for the groups of others */
GKeyFile *tpu_checkpoint_get_values (TpuCheckpoint *checkpoint);

void tpu_checkpoint_set_shape (TpuCheckpoint *checkpoint, const gchar *group,
                               const TpuShape *shape);
gboolean tpu_checkpoint_get_shape (TpuCheckpoint *checkpoint, const gchar *group, TpuShape *shape,
                                   GError **error);

void tpu_checkpoint_set_tensor (TpuCheckpoint *checkpoint, const gchar *group,
                                const TpuTensor *tensor);

/* Returns: (transfer full) (nullable) */
TpuTensor *tpu_checkpoint_get_tensor (TpuCheckpoint *checkpoint, const gchar *group,
                                      const TpuLayer *layer, GError **error);

/* Whether the interval has passed since the last save. */
gboolean tpu_checkpoint_is_due (TpuCheckpoint *checkpoint);

/* Replaces the file at one stroke, and blocks until that is on the disk. What it vouches for must
 * be there already. */
gboolean tpu_checkpoint_save (TpuCheckpoint *checkpoint, guint64 position, gboolean finished,
                              GError **error);

/* Sets @error to say that the checkpoint cannot be used, and why. Returns: FALSE */
gboolean tpu_checkpoint_refuse (TpuCheckpoint *checkpoint, GError **error, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuCheckpoint, tpu_checkpoint_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuRunIdentity, tpu_run_identity_clear)

G_END_DECLS

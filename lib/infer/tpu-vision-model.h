/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vision model, ready for frames: the shared model, its decoder, and one client's queue to it.
 * Safe from any thread but the runtime's own. */

#pragma once

#include "decode/tpu-decoder.h"
#include "runtime/tpu-queue.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *model;       /* a file, a folder that holds one, or a server's URI */
  const gchar *labels;      /* (nullable) */
  const gchar *description; /* (nullable) */
  const gchar *decoder;     /* (nullable) */
  const gchar *outputs;     /* (nullable): names with commas between; by default all */
  TpuModelSettings runtime;
  const gchar *trusted_key; /* (nullable): a public key's file or text; every file must be signed */
  const gchar *key_file;    /* (nullable): the path of the key that opens sealed files */
} TpuVisionModelSettings;

/* The fields are read-only. */
typedef struct {
  const gchar *name;   /* interned: the file's name without its extension, or the folder's */
  const gchar *labels; /* (nullable): interned, as in TpuInference */
  TpuModel *model;
  TpuQueue *queue;
  GArray *outputs;      /* TpuLayer: those that are computed */
  GPtrArray *constants; /* TpuTensor: the inputs beside the picture */
  TpuDecoder *decoder;  /* NULL only from tpu_vision_model_open_any() */
} TpuVisionModel;

/* Whether @model (nullable) names a model on a server, and not a file. */
gboolean tpu_vision_model_is_remote (const gchar *model);

/* Returns: what TpuVisionModel.name is for the model at @path */
const gchar *tpu_vision_model_make_name (const gchar *path, gboolean is_folder);

/* Blocks while the model loads. Returns: (transfer full) (nullable) */
TpuVisionModel *tpu_vision_model_open (const TpuVisionModelSettings *settings, GError **error);

/* As tpu_vision_model_open(), but a model that loads is returned even if it cannot be decoded;
 * @problem then says why. */
TpuVisionModel *tpu_vision_model_open_any (const TpuVisionModelSettings *settings, GError **problem,
                                           GError **error);

/**
 * tpu_vision_model_read_input:
 * @description: (nullable)
 * @trusted_key: (nullable): as in #TpuVisionModelSettings
 * @key_file: (nullable): likewise
 * @name: (out): the model's, on success
 *
 * Loads a model just long enough to learn how a picture becomes its input.
 *
 * Returns: (transfer full) (nullable): a decoder, of the family "none" if the model's is not known
 */
TpuDecoder *tpu_vision_model_read_input (const gchar *model, const gchar *description,
                                         const gchar *trusted_key, const gchar *key_file,
                                         const gchar **name, GError **error);

TpuVisionModel *tpu_vision_model_ref (TpuVisionModel *vision);

/* The last one blocks, as tpu_queue_free() does. */
void tpu_vision_model_unref (TpuVisionModel *vision);

/* Returns: (transfer full): a request for the vision model's outputs, with no input yet */
TpuRequest *tpu_vision_model_new_request (TpuVisionModel *vision);

/* Adds @picture, and the constants that go with it. */
gboolean tpu_vision_model_add_picture (const TpuVisionModel *vision, TpuRequest *request,
                                       const gchar *name, TpuTensor *picture, GError **error);

/* Returns: (transfer full): the TpuTensor of each of the vision model's outputs, after a good run
 */
GPtrArray *tpu_vision_model_get_outputs (TpuVisionModel *vision, TpuRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuVisionModel, tpu_vision_model_unref)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A vision model, ready for frames: the shared model, its decoder, and one client's queue to it.
 * Safe from any thread but the runtime's own. */

#pragma once

#include "decode/tpu-decoder.h"
#include "model/tpu-model-config.h"
#include "runtime/tpu-queue.h"

G_BEGIN_DECLS

typedef struct _TpuPrecedent TpuPrecedent;

/* The fields are read-only. */
typedef struct {
  const gchar *name; /* interned: the file's name without its extension, or the folder's */
  TpuModel *model;
  TpuQueue *queue;
  TpuTail *tail;        /* (nullable): @model is then a trunk, and this makes one of @outputs */
  GArray *outputs;      /* TpuLayer: those that are computed */
  GPtrArray *constants; /* TpuTensor: the inputs beside the picture */
  TpuDecoder *decoder;  /* NULL only from tpu_vision_model_open_any() */
  gboolean has_faster_engine; /* it does not run as its settings alone would have it */
  gboolean follows_picture;   /* its clients are to try tpu_vision_model_fit() */

  /* (nullable): set in a twin (tpu-precedent.h), which borrows all but its queue from this. */
  TpuPrecedent *precedent;
  void (*release_precedent) (TpuPrecedent *precedent);
} TpuVisionModel;

/* Returns: what TpuVisionModel.name is for the model at @path */
const gchar *tpu_vision_model_make_name (const gchar *path, gboolean is_folder);

/**
 * tpu_vision_model_open:
 * @runtime: (nullable): what the program decides and not the user, such as the priority. Its fields
 *   that @config has too are not read.
 *
 * Blocks while the model loads.
 *
 * Returns: (transfer full) (nullable)
 */
TpuVisionModel *tpu_vision_model_open (const TpuModelConfig *config,
                                       const TpuModelSettings *runtime, GError **error);

/* As tpu_vision_model_open(), but a model that loads is returned even if it cannot be decoded;
 * @problem then says why. */
TpuVisionModel *tpu_vision_model_open_any (const TpuModelConfig *config,
                                           const TpuModelSettings *given, GError **problem,
                                           GError **error);

/* Loads a model just long enough to learn how a picture becomes its input.
 * Returns: (transfer full) (nullable): a vision model that cannot run, as it has no `model` and no
 * `queue`. Its decoder is of the family "none" if the model's is not known. */
TpuVisionModel *tpu_vision_model_read_input (const TpuModelConfig *config,
                                             const TpuModelSettings *runtime, GError **error);

/* Opens a model whose device or server is missing, and does not wait for that.
 * Returns: (transfer full) (nullable): a model for tpu_model_is_ready(), whose instances a later
 * tpu_vision_model_open() shares */
TpuModel *tpu_vision_model_open_probe (const TpuModelConfig *config,
                                       const TpuModelSettings *runtime, GError **error);

TpuVisionModel *tpu_vision_model_ref (TpuVisionModel *self);

/* The last one blocks, as tpu_queue_free() does. */
void tpu_vision_model_unref (TpuVisionModel *self);

/* For those who are opening @self: lets go of its model, queue and outputs, but not its decoder. */
void tpu_vision_model_unload (TpuVisionModel *self);

/* Returns: (transfer full): a request for the vision model's outputs, with no input yet */
TpuRequest *tpu_vision_model_new_request (TpuVisionModel *self);

/* Adds @picture, and the constants that go with it. */
gboolean tpu_vision_model_add_picture (const TpuVisionModel *self, TpuRequest *request,
                                       const gchar *name, TpuTensor *picture, GError **error);

/* After a good run. Rows with no score of @threshold or more may be all zero.
 * Returns: (transfer full) (nullable): the TpuTensor of each of the vision model's outputs, for
 * element @index of @request */
GPtrArray *tpu_vision_model_get_outputs (TpuVisionModel *self, TpuRequest *request, guint index,
                                         gfloat threshold, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuVisionModel, tpu_vision_model_unref)

G_END_DECLS

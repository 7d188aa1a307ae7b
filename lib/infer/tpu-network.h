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
} TpuNetworkSettings;

/* The fields are read-only. */
typedef struct {
  const gchar *name;   /* interned: the file's name without its extension, or the folder's */
  const gchar *labels; /* (nullable): interned, as in TpuInference */
  TpuModel *model;
  TpuQueue *queue;
  GArray *outputs;      /* TpuLayer: those that are computed */
  GPtrArray *constants; /* TpuTensor: the inputs beside the picture */
  TpuDecoder *decoder;  /* NULL only from tpu_network_open_any() */
} TpuNetwork;

/* Whether @model (nullable) names a model on a server, and not a file. */
gboolean tpu_network_is_remote (const gchar *model);

/* Returns: what TpuNetwork.name is for the model at @path */
const gchar *tpu_network_make_name (const gchar *path, gboolean is_folder);

/* Blocks while the model loads. Returns: (transfer full) (nullable) */
TpuNetwork *tpu_network_open (const TpuNetworkSettings *settings, GError **error);

/* As tpu_network_open(), but a model that loads is returned even if it cannot be decoded; @problem
 * then says why. */
TpuNetwork *tpu_network_open_any (const TpuNetworkSettings *settings, GError **problem,
                                  GError **error);

/**
 * tpu_network_read_input:
 * @description: (nullable)
 * @trusted_key: (nullable): as in #TpuNetworkSettings
 * @key_file: (nullable): likewise
 * @name: (out): the model's, on success
 *
 * Loads a model just long enough to learn how a picture becomes its input.
 *
 * Returns: (transfer full) (nullable): a decoder, of the family "none" if the model's is not known
 */
TpuDecoder *tpu_network_read_input (const gchar *model, const gchar *description,
                                    const gchar *trusted_key, const gchar *key_file,
                                    const gchar **name, GError **error);

TpuNetwork *tpu_network_ref (TpuNetwork *network);

/* The last one blocks, as tpu_queue_free() does. */
void tpu_network_unref (TpuNetwork *network);

/* Returns: (transfer full): a request for the network's outputs, with no input yet */
TpuRequest *tpu_network_new_request (TpuNetwork *network);

/* Adds @picture, and the constants that go with it. */
gboolean tpu_network_add_picture (const TpuNetwork *network, TpuRequest *request, const gchar *name,
                                  TpuTensor *picture, GError **error);

/* Returns: (transfer full): the TpuTensor of each of the network's outputs, after a good run */
GPtrArray *tpu_network_get_outputs (TpuNetwork *network, TpuRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuNetwork, tpu_network_unref)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A loaded model: its layers, and its instances on one or more devices. Opening the same source
 * with the same settings gives the same TpuModel. Safe from any thread but the runtime's own. */

#pragma once

#include "tpu-device.h"
#include "tpu-source.h"
#include "tpu-tensor.h"

G_BEGIN_DECLS

#define TPU_MAX_BATCH_SIZE 64
#define TPU_MAX_INSTANCES 64
#define TPU_MAX_THREADS 64

typedef struct _TpuModel TpuModel;

/* Receives the operators of a detailed profile, on any thread. */
typedef struct {
  TpuOperatorFunc func;
  gpointer user_data;

  /* The model holds @user_data until its last instance is gone. */
  gpointer (*ref) (gpointer user_data);
  GDestroyNotify unref;
} TpuProfiler;

/* All zero gives the defaults. */
typedef struct {
  const gchar *devices; /* (nullable): "auto", or ids with commas between */
  const gchar *backend; /* (nullable): "auto", or the name of the one back end that may run it */
  guint instances;      /* on each device; 0 chooses by the cores, or a few for a server */
  guint threads;        /* of each instance; 0 chooses by the cores */

  /* How many requests may be converted, and how many decoded, while every instance is running. With
   * 0 the instance's own thread does that on the CPU, and one more thread on other devices. */
  guint input_threads, output_threads;

  gboolean detached;           /* leave accelerators alone until tpu_model_attach() or a run */
  gboolean serial_load;        /* build the instances one after another */
  const gchar *options;        /* (nullable): "name=value,DEVICE/name=value" for the back end */
  const gchar *cache_dir;      /* (nullable): made if it is missing; "" for no cache at all */
  const gchar *const *outputs; /* (nullable): those wanted; the rest may be cut from the model */
  TpuProfiler profiler;
  guint priority; /* whose instances to build now; tpu_queue_new() builds any others */

  /* (nullable): a TpuLayer for each input, in the shape that every element will have. A device that
   * compiles for its sizes gets those, and may then refuse any others. */
  const GArray *inputs;
  guint batch_size;      /* the most elements that such a device is to run at once; 0 means 1 */
  gboolean keeps_shapes; /* the client's shapes vary, so none are to be chosen for it */

  /* The client sees the raw outputs, so the engine, precision and size stay those of the file. */
  gboolean gives_tensors;

  /* Waits for no server. The model has no layers, and is good only for tpu_model_is_ready(), until
   * it is attached. */
  gboolean is_patient;

  /* The model is verified or sealed. It takes only the options that its back end calls safe,
   * uses no cache, and is shared only with clients that say the same. */
  gboolean is_guarded;

  GCancellable *cancellable; /* (nullable): ends the wait for servers, and any trial run */
} TpuModelSettings;

/**
 * tpu_model_open_source:
 * @settings: (nullable)
 *
 * Blocks while the instances are built, and the accelerators opened or the servers asked.
 *
 * Returns: (transfer full) (nullable)
 */
TpuModel *tpu_model_open_source (const TpuSource *source, const TpuModelSettings *settings,
                                 GError **error);

/* Whether the model has free inputs, and one of its devices should be told TpuModelSettings.inputs.
 * Loads nothing. */
gboolean tpu_model_wants_inputs (const TpuSource *source, const TpuModelSettings *settings);

/* Fills @signature, which has been initialised, for an accelerator's model that may not open.
 * Returns: (transfer none) (nullable): its back end's name; NULL for any other model */
const gchar *tpu_model_read_layers (GBytes *bytes, const gchar *name, TpuSignature *signature);

/* Blocks while the model's accelerators are opened, or its servers asked. One that works is enough:
 * those that are TPU_ERROR_UNAVAILABLE join in when they can. */
gboolean tpu_model_attach (TpuModel *model, GError **error);

/* Whether any of the model's devices works at the moment. Never blocks. */
gboolean tpu_model_is_ready (TpuModel *model, GError **error);

TpuModel *tpu_model_ref (TpuModel *model);

/* The last one unloads the instances and ends their threads. */
void tpu_model_unref (TpuModel *model);

/* These return (transfer none) what never changes. The back end is that of the first device. */
const TpuSignature *tpu_model_get_signature (TpuModel *model);
const gchar *tpu_model_get_backend_name (TpuModel *model);
const gchar *tpu_model_get_precision (TpuModel *model); /* (nullable) */
const GPtrArray *tpu_model_get_devices (TpuModel *model);
TpuTensorPool *tpu_model_get_tensor_pool (TpuModel *model);

/* The instances on the model's first device, and the threads of each, as they were chosen. */
void tpu_model_get_counts (TpuModel *model, guint *instances, guint *threads);

/* Returns: how many requests of one priority can be in the works at once, on all devices */
guint tpu_model_get_concurrency (TpuModel *model);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuModel, tpu_model_unref)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One piece of work for a model: one element or a batch. A request is filled in by one thread,
 * submitted once, and read again from its done callback on. */

#pragma once

#include "tpu-model.h"

G_BEGIN_DECLS

typedef struct _TpuRequest TpuRequest;

typedef struct {
  TpuEventKind kind;
  gint64 submitted, completed;
} TpuEvent;

/* Nanoseconds of tpu_now(), and 0 for what never happened. */
typedef struct {
  gint64 created;
  gint64 submitted;                 /* the first element went to the device */
  gint64 completed;                 /* the last one was done */
  gint64 device_ns;                 /* of a run that it shared with other requests, its part */
  guint batch_size;                 /* the elements in its last run, of all requests together */
  GArray *events;                   /* TpuEvent */
  TpuDevice *device;                /* (nullable) */
  const gchar *backend, *precision; /* (nullable): static, and of what ran on @device */
  guint priority;
} TpuTiming;

/* Adds the inputs to @request. Runs on the thread that will run it, with no lock held. */
typedef gboolean (*TpuFillFunc) (TpuRequest *request, gpointer user_data, GError **error);

/* Returns: (transfer full): a request that holds @model */
TpuRequest *tpu_request_new (TpuModel *model);
TpuRequest *tpu_request_ref (TpuRequest *request);
void tpu_request_unref (TpuRequest *request);

/* Returns: a number from 1, unique in the process */
guint64 tpu_request_get_id (TpuRequest *request);

/**
 * tpu_request_add_input:
 * @tensor: (transfer none): the request keeps a reference
 *
 * Adding a name again makes a batch. Where the model was exported with a fixed batch, a tensor may
 * be one element of it.
 *
 * Returns: %FALSE if the model has no such input
 */
gboolean tpu_request_add_input (TpuRequest *request, const gchar *name, TpuTensor *tensor,
                                GError **error);

/**
 * tpu_request_add_output:
 * @tensor: (transfer none) (nullable): where the next element goes. With %NULL the runtime finds
 * the memory for all elements.
 *
 * Only the outputs that are added are returned.
 *
 * Returns: %FALSE if the model has no such output
 */
gboolean tpu_request_add_output (TpuRequest *request, const gchar *name, TpuTensor *tensor,
                                 GError **error);

/* Leaves the inputs to @fill, which is called only once the request is sure to run. They are
 * checked then, and let go as soon as it has run. Unless it gathers, the elements of such a request
 * are spread over the idle instances of its device. */
void tpu_request_set_fill (TpuRequest *request, TpuFillFunc fill, gpointer user_data);

/* Lets the request wait, until @deadline at most, to share one run with others from any queue:
 * up to @batch_size in all. Without a batch dimension in the model it has no effect. */
void tpu_request_set_gathering (TpuRequest *request, guint batch_size, gint64 deadline);

/* Says until when, by tpu_now(), the result is of use; G_MAXINT64, the default, is for ever. A
 * server is told, and may then drop the request, which ends as cancelled. Other devices run it. */
void tpu_request_set_deadline (TpuRequest *request, gint64 deadline);

/* Says that a newer request may replace this one, so it is not filled until an instance is free. */
void tpu_request_set_replaceable (TpuRequest *request);

/* Returns: (transfer none) (nullable): output @name of batch element @element, after a good run */
TpuTensor *tpu_request_get_output (TpuRequest *request, const gchar *name, guint element);

/* Drops the references of a request that is done to its outputs. */
void tpu_request_release_outputs (TpuRequest *request);

/* Returns: (transfer none): only `created` may be read before the request is done */
const TpuTiming *tpu_request_get_timing (TpuRequest *request);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuRequest, tpu_request_unref)

G_END_DECLS

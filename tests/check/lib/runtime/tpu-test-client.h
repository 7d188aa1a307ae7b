/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A client of the mock back end, for the runtime's suites. */

#pragma once

#include "base/tpu-error.h"
#include "mock/tpu-mock.h"
#include "runtime/tpu-queue.h"
#include "support/tpu-test.h"

/* Returns: (transfer full): the mock model with @words, which must load */
TpuModel *open_model (const gchar *words, const TpuModelSettings *settings);

/* Returns: (transfer full): a queue to such a model, at the priority in @settings */
TpuQueue *open_queue (const gchar *words, const TpuModelSettings *settings, TpuModel **model);

/* Returns: (transfer full): one element of the input, filled with @tag */
TpuTensor *input_new (TpuModel *model, guint8 tag);

/* Returns: (transfer full): a request for "scores", of @count elements tagged from @tag up */
TpuRequest *request_new (TpuModel *model, guint8 tag, guint count);

/* Submits @request, whose end wait_for_done() then reports. */
void submit (TpuQueue *queue, TpuRequest *request);

/* Submits a request of one element, and leaves it to the queue. */
void submit_tag (TpuQueue *queue, TpuModel *model, guint8 tag);

/* Blocks until @request has been called back. Returns: its TpuError code, or -1 for none */
gint wait_for_done (TpuRequest *request);
guint count_done (TpuRequest *request);

/* Returns: the tag that element @element of a request's output was made from */
guint get_output_tag (TpuRequest *request, guint element);

/* The runtime counts its cores when it is first used, so this comes first in a test. */
void keep_to_one_core (void);

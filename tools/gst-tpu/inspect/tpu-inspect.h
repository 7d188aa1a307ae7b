/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What `gst-tpu inspect` shows, as text or as JSON. */

#pragma once

#include "run/tpu-account.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *name, *backend;
  const TpuSignature *signature;
  const TpuDecoder *decoder; /* NULL, like @account, if the outputs cannot be decoded */
  const GArray *account;
  const GError *problem;
  const gchar *precision; /* (nullable) */
  const gchar *pipeline;  /* (nullable): a gst-launch line, for a shell */
  const gchar
      *command; /* (nullable): the same for `gst-tpu run`, for a model that is not for vision */
  const gchar *written; /* (nullable): the path of the description that was saved */
  TpuSize wide_size;    /* at which a 16:9 picture runs */
} TpuInspection;

/* What follows from a layer. A negative number is one that only a run can tell. */
typedef struct {
  gint64 batch, y, x, z;
  gint64 actual_size, padded_size;
} TpuLayerExtent;

TpuLayerExtent tpu_inspect_measure (const TpuLayer *layer);

void tpu_inspect_print_text (const TpuInspection *report);
void tpu_inspect_print_json (const TpuInspection *report);

G_END_DECLS

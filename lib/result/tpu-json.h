/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Results as JSON: UTF-8, and the same in every locale. docs/results.md has the format. */

#pragma once

#include "tpu-results.h"

G_BEGIN_DECLS

#define TPU_JSON_VERSION 1

/* What a line says of its frame. */
typedef struct {
  const gchar *stream;
  guint64 frame;
  guint64 pts;           /* G_MAXUINT64 if unknown */
  gint64 time;           /* microseconds since 1970, UTC */
  gboolean is_frameless; /* the results came after the last frame */
} TpuFrameInfo;

/* Appends one object, on one line, without a line end. */
void tpu_json_append_frame (GString *json, const TpuFrameInfo *info, const TpuResults *results);

/* Appends event @index of @results as an object that stands alone, with what names its frame. */
void tpu_json_append_event (GString *json, const TpuFrameInfo *info, const TpuResults *results,
                            guint index);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What tpumeta's frames come from. That decides whether a frame may wait for its line to be
 * delivered, and whether the last run's lines could be made again. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_TPU_SOURCE_UNKNOWN,
  GST_TPU_SOURCE_LIVE,
  /* A pipe, or a download without a length. Cameras come that way without saying they are live. */
  GST_TPU_SOURCE_ENDLESS,
  GST_TPU_SOURCE_FILE,
} GstTpuSourceKind;

/* Asks upstream of @sinkpad. The answer can be trusted once a frame or EOS has come. */
GstTpuSourceKind gst_tpu_query_source_kind (GstPad *sinkpad);

G_END_DECLS

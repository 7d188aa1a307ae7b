/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The sink pad of every element. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* A sink pad that explains the error when upstream has only formats that lib/ does not read. */
#define GST_TYPE_TPU_SINK_PAD (gst_tpu_sink_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuSinkPad, gst_tpu_sink_pad, GST, TPU_SINK_PAD, GstPad)

G_END_DECLS

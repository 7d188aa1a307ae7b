/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The pad templates of an element that passes video through. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Adds the templates "sink" and "src", for every video format that lib/ reads. Their pads are a
 * GstTpuSinkPad and a GstTpuVideoPad. */
void gst_tpu_add_video_templates (GstElementClass *klass);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The events that tpurecord exchanges with other elements. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The name of the structure that says what has become of a file. tpurecord posts it as an element
 * message, and sends it downstream in a serialized custom event, before the next frame, gap or EOS.
 * docs/recording.md lists its fields. */
#define GST_TPU_RECORDING "tpu-recording"

/* In that event alone, a snapshot has this field too: its GBytes, even if they could not be
 * written. */
#define GST_TPU_RECORDING_JPEG "jpeg"

/* The name of the event that tpuoverlay sends before the first frame in which it hides something
 * new. It is sticky, so that a leaky queue cannot drop it. */
#define GST_TPU_HIDING_BEGINS "tpu-hiding-begins"

G_END_DECLS

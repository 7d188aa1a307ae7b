/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds out whether a scaler upstream stretched the picture or added borders. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Makes @sink mark the frames that a scaler upstream has stretched. */
void gst_tpu_follow_scalers (GstPad *sink);

G_END_DECLS

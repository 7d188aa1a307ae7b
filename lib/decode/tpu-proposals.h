/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a user's own decoder proposes for one picture. It is checked as it comes, and then goes
 * through the steps that all families share. A module and the signal both work on this. */

#pragma once

#include "gst/tpu/module/decoder.h"
#include "tpu-decoding.h"

G_BEGIN_DECLS

/* Returns: @layer as a user's decoder sees it, without values. It borrows from @layer. */
GstTpuDecoderOutput tpu_proposals_describe_output (const TpuLayer *layer);

/* Has @func fill a run, and makes the results of @decoding of that, or else sets its error. */
void tpu_proposals_collect (TpuDecoding *decoding, GstTpuDecoderKind kind, TpuProposeFunc func,
                            gpointer user_data);

/* Returns: (transfer full): the values of output @index of @run, which may outlive it */
GBytes *tpu_proposals_get_values (GstTpuDecoderRun *run, guint index);

/* Returns: (transfer none) (nullable): why @run has failed */
const GError *tpu_proposals_get_error (const GstTpuDecoderRun *run);

G_END_DECLS

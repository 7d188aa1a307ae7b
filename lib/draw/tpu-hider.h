/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Decides what to hide in each frame of a stream. A part is shown only if every model that could
 * find a hidden class there has seen it as it looks now, and found none. For one thread at a time.
 */

#pragma once

#include "convert/tpu-convert.h"
#include "result/tpu-class-filter.h"

G_BEGIN_DECLS

typedef struct _TpuHider TpuHider;

TpuHider *tpu_hider_new (void);
void tpu_hider_free (TpuHider *hider);

/* Forgets the frames so far, so that all is hidden until the models have looked again. */
void tpu_hider_reset (TpuHider *hider);

/* Takes in the next frame's models. Returns: FALSE if @filter has a name that none of them can
 * give, in which case nothing may be shown */
gboolean tpu_hider_prepare (TpuHider *hider, TpuClassFilter *filter, const TpuResults *results,
                            GError **error);

/**
 * tpu_hider_find:
 * @results: those that tpu_hider_prepare() was given, in the pixels of @area
 * @area: the part of @image that is the frame
 *
 * Returns: (transfer full): the TpuBox to hide, in the pixels of @area
 */
GArray *tpu_hider_find (TpuHider *hider, const TpuResults *results, const TpuImage *image,
                        const TpuRect *area);

/* Returns: (transfer none) (nullable): a clause that says why the last tpu_hider_find() hid more
 * than what was found; %NULL if it did not */
const gchar *tpu_hider_get_doubt (const TpuHider *hider);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where the points of a frame lie on flat ground, from four whose places are known.
 * docs/tracking.md has the syntax:
 *
 *   100,700 1100,700 800,300 400,300 = 7x30 */

#pragma once

#include "result/tpu-transform.h"

G_BEGIN_DECLS

typedef struct _TpuGround TpuGround;

/* Returns: (transfer full) (nullable): %NULL, with a %TPU_ERROR, if @text is wrong */
TpuGround *tpu_ground_parse (const gchar *text, GError **error);
void tpu_ground_free (TpuGround *ground);

/* Sets the size of the frame that points are given in. Pixels in the text are tied to the first, as
 * by tpu_zones_tie(). */
void tpu_ground_fit (TpuGround *ground, guint width, guint height);

/* Gives the @metres from the first known point. Returns: FALSE if @point is above the horizon */
gboolean tpu_ground_locate (const TpuGround *ground, TpuPoint point, TpuPoint *metres);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuGround, tpu_ground_free)

G_END_DECLS

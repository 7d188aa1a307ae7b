/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Several results of one model can leave on one frame. They mostly show the same objects, a moment
 * apart, and each object is to be listed once. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* Adds the objects of @older that no object of @results, from index @first on, repeats. A repeat
 * is of the same class and nearby, and stands for one object only. Both are of one frame size. */
void gst_tpu_add_unrepeated (TpuResults *results, guint first, const TpuResults *older);

G_END_DECLS

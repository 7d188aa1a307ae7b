/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One list of objects from several views of a frame, with an object that two of them saw, or saw a
 * part of, listed once. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

/* Beyond this, the least trusted are left out. */
#define TPU_MAX_MERGED_OBJECTS 4096

typedef struct {
  const TpuResults *found; /* in pixels of the frame */
  TpuBox shown;            /* the part of the frame that the view showed */
  gboolean is_stale;       /* it is of an earlier frame, so the others know better */
} TpuSighting;

/* Adds the objects of @sightings to @results, best first. @bounds is the whole picture, whose edges
 * are not seams. */
void tpu_seams_merge (TpuResults *results, const TpuSighting *sightings, guint count,
                      const TpuBox *bounds);

G_END_DECLS

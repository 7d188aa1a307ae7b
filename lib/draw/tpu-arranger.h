/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds places for the objects' labels where they do not cover each other, and keeps each label in
 * its place from frame to frame. For one thread at a time. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef struct {
  TpuBox object;
  guint64 track; /* 0 if the object has none */
  TpuBox plate;  /* the caller gives its size, and gets its place */
} TpuLabel;

typedef struct _TpuArranger TpuArranger;

TpuArranger *tpu_arranger_new (void);
void tpu_arranger_free (TpuArranger *arranger);

/* Places the @labels of the next frame, which has the size of @frame. The best come first. */
void tpu_arranger_place (TpuArranger *arranger, TpuLabel *labels, guint count, const TpuBox *frame);

G_END_DECLS

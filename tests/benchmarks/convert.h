/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The contenders of bench-convert. */

#pragma once

#include "convert/tpu-convert.h"

G_BEGIN_DECLS

#ifdef __x86_64__
#define VECTORISED __attribute__ ((target_clones ("avx2", "default")))
#else
#define VECTORISED
#endif

#define MAX_REGIONS 16

/* Regions of a BT.601 frame, each into a tensor of planar float32 or interleaved uint8 RGB. Their
 * corners are on even pixels, their targets are of one size, and any bars are above and below. */
typedef struct {
  TpuImage image;
  TpuConvertSpec spec;
  guint n_regions;
  TpuPlacement placements[MAX_REGIONS];
  gboolean write_bars;
} Task;

/* One order in which a library can take the steps. Lists of them end with an empty one. */
typedef struct {
  const gchar *steps;
  /* Returns: (transfer full) (nullable): state for frames like @task's, if this order suits them */
  gpointer (*prepare) (const Task *task);
  void (*run) (gpointer state, const Task *task, guint region, gpointer tensor);
  GDestroyNotify free;
} Order;

/* Reads the rows that have a weight and fills the tensor, computing nothing. */
extern const Order floor_orders[];
extern const Order gstreamer_orders[];
extern const Order libyuv_orders[];
extern const Order opencv_orders[];

/* Returns: the part of @task's image that is the source of @region */
TpuImage task_crop (const Task *task, guint region);

/* Fills the bars of a float @tensor, if @task asks for that. */
void task_write_bars (const Task *task, gfloat *tensor);

/* The last step of the peers that have no floats: a vectorised loop from BGRx, and the bars. */
void task_write_floats (const Task *task, const guint8 *bgrx, gfloat *tensor);

G_END_DECLS

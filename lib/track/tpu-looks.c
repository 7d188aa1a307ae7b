/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-looks.h"

#include <math.h>

static gboolean
are_comparable (const TpuAttribute *a, const TpuAttribute *b)
{
  return a && b && a->model == b->model && a->length == b->length;
}

void
tpu_looks_learn (TpuAttribute **looks, const TpuAttribute *embedding, gfloat weight)
{
  const gfloat *seen = embedding->items;
  gfloat squares = 0, scale, *mean;

  for (guint i = 0; i < embedding->length; i++)
    squares += seen[i] * seen[i];
  if (!isnormal (squares))
    return;
  if (!are_comparable (*looks, embedding)) {
    g_clear_pointer (looks, tpu_attribute_unref);
    *looks = tpu_attribute_new (TPU_ATTRIBUTE_EMBEDDING, embedding->model, NULL, embedding->length);
    weight = 1;
  }
  mean = (*looks)->items;
  scale = 1 / sqrtf (squares);
  for (guint i = 0; i < embedding->length; i++)
    mean[i] += weight * (seen[i] * scale - mean[i]);
}

gfloat
tpu_looks_get_distance (const TpuAttribute *a, const TpuAttribute *b)
{
  gfloat product = 0, squares_a = 0, squares_b = 0;

  if (!are_comparable (a, b))
    return -1;
  for (guint i = 0; i < a->length; i++) {
    gfloat x = ((const gfloat *) a->items)[i], y = ((const gfloat *) b->items)[i];

    product += x * y;
    squares_a += x * x;
    squares_b += y * y;
  }
  if (!isnormal (squares_a * squares_b))
    return -1;
  return MAX (1 - product / sqrtf (squares_a * squares_b), 0);
}

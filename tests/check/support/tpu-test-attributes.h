/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Short ways to read and add the attributes of an @owner, which is an object or a frame's results.
 * A @kind is the end of a TpuAttributeKind's name. */

#pragma once

#include "result/tpu-attributes.h"

#define count_of(owner, kind) tpu_attributes_count_items ((owner)->attributes, TPU_ATTRIBUTE_##kind)
#define item_of(owner, kind, type, index)                                                          \
  ((const type *) tpu_attributes_get_item ((owner)->attributes, TPU_ATTRIBUTE_##kind, index))

#define class_of(owner, index) item_of (owner, CLASSES, TpuClass, index)
#define segment_of(owner, index) item_of (owner, SEGMENTS, TpuSegment, index)
#define keypoint_of(owner, index) item_of (owner, KEYPOINTS, TpuKeypoint, index)
#define embedding_of(owner, index) item_of (owner, EMBEDDING, gfloat, index)
#define mask_of(owner) item_of (owner, MASK, TpuMask, 0)

/* Adds @count of @items, as the model "m". */
#define add_items(owner, kind, items, count)                                                       \
  tpu_attributes_add (                                                                             \
      &(owner)->attributes,                                                                        \
      tpu_attribute_new (TPU_ATTRIBUTE_##kind, g_intern_static_string ("m"), items, count))

/* @cells is never freed. */
static inline void
add_mask (TpuAttributes **attributes, const gchar *cells, guint width, guint height, TpuBox area)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (cells, (gsize) width * height);

  tpu_attributes_add (attributes,
                      tpu_attribute_new (TPU_ATTRIBUTE_MASK, g_intern_static_string ("m"),
                                         &(TpuMask){ bytes, width, height, area }, 1));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The `input-size` setting, and the rule by which a model of any size takes a picture's shape. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint width, height;
} TpuSize;

static inline gboolean
tpu_size_equal (TpuSize a, TpuSize b)
{
  return a.width == b.width && a.height == b.height;
}

typedef struct {
  gboolean follows_picture; /* auto */
  TpuSize size;             /* zero unless the user gave one */
} TpuInputSize;

/* @text: (nullable): auto, model or WIDTHxHEIGHT */
gboolean tpu_input_size_parse (const gchar *text, TpuInputSize *setting, GError **error);

/* A publisher's way to scale a picture with neither bars nor stretching. */
typedef struct {
  guint short_side;     /* 0 if there is no rule */
  guint long_side;      /* the most, for which the short side gives way; 0 for no limit */
  guint multiple;       /* of both sides; 0 means 1 */
  gboolean rounds_down; /* to that multiple, and not to the nearest */
} TpuShapeRule;

/* Returns: the input that @rule makes of @picture, within the limit of an input's side */
TpuSize tpu_shape_rule_apply (const TpuShapeRule *rule, TpuSize picture);

G_END_DECLS

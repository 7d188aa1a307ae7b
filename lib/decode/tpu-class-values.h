/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A setting with a value for each class, as in "0.4; person: 0.6; car, truck: 0.5". */

#pragma once

#include "result/tpu-class-filter.h"

G_BEGIN_DECLS

/* A length of no pixels and no fraction is no limit. */
typedef struct {
  gfloat pixels, fraction;
} TpuLength;

typedef struct {
  TpuClassFilter *classes; /* (owned) (nullable): NULL for those that no other entry names */
  gfloat score;
  TpuLength width, height;
} TpuClassValue;

/* These read @text (nullable), which is the value of the property @name.
 * Returns: (transfer full) (nullable): a list of TpuClassValue, with any for all classes last */
GArray *tpu_class_values_parse_scores (const gchar *name, const gchar *text, GError **error);
GArray *tpu_class_values_parse_sizes (const gchar *name, const gchar *text, GError **error);

/* Returns: (transfer none) (nullable): the first of @values that is for the class of @what */
const TpuClassValue *tpu_class_values_find (const GArray *values, const TpuClass *what);

G_END_DECLS

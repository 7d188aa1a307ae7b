/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What is known of each execution provider: its devices' ids, its options, and how to add it to a
 * session. */

#pragma once

#include "tpu-ort-api.h"

G_BEGIN_DECLS

#define TPU_ORT_N_PROVIDERS 4

typedef struct {
  const gchar *const *keys;
  const gchar *const *values;
  guint count;
} TpuOrtPairs;

typedef struct {
  const gchar *prefix;       /* of the device's id */
  const gchar *library_name; /* in GetAvailableProviders() */
  const gchar *cure;         /* for its absence */
  const gchar *needs;        /* what it cannot start without */
  const gchar *remark;       /* (nullable): what a user must know of it on this machine */
  TpuFixing fixing;
  gboolean leaves_shapes_to_cpu; /* on purpose, so most models need the CPU beside it */
  const gchar *kind;             /* of the units that are listed */
  const gchar *unit_key;
  const gchar *named_unit; /* where units have names and not numbers, one that always exists */
  const gchar *unit_node;  /* a printf pattern for a file that exists if the unit does */
  const gchar *precision_key, *fp32, *fp16;
  const gchar *threads_key;
  void (*complete) (const TpuLoadSettings *settings, GHashTable *table);
  OrtStatus *(*append) (OrtSessionOptions *options, const TpuOrtPairs *pairs);
} TpuOrtProvider;

extern const TpuOrtProvider tpu_ort_providers[TPU_ORT_N_PROVIDERS];

/* Puts copies of @key and @value in @table, unless either is NULL or @table has that key. */
void tpu_ort_add_default (GHashTable *table, const gchar *key, const gchar *value);

G_END_DECLS

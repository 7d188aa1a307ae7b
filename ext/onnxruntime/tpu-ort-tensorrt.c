/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-tensorrt.h"

#include "formats/onnx/tpu-onnx-shapes.h"

#include <errno.h>

/* Returns: (transfer full): the inputs with @batch for their free dimension, as "x:4x3x8x8,y:4x2"
 */
static gchar *
format_shapes (const GArray *inputs, guint batch)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < inputs->len; i++) {
    const TpuLayer *layer = &g_array_index (inputs, TpuLayer, i);

    g_string_append_printf (text, "%s%s:%u", i > 0 ? "," : "", layer->name, batch);
    for (guint dim = 1; dim < layer->shape.rank; dim++)
      g_string_append_printf (text, "x%" G_GINT64_FORMAT, layer->shape.dims[dim]);
  }
  return g_string_free (text, FALSE);
}

/* Without a range the provider builds in the first run, and again for each new extreme. */
static void
add_batch_range (const TpuLoadSettings *settings, GHashTable *table)
{
  g_autoptr (GArray) inputs = NULL;

  if (settings->batch_limit == 0 || g_hash_table_contains (table, "trt_profile_max_shapes"))
    return;
  inputs = tpu_onnx_shapes_list_free (settings->model);
  g_hash_table_insert (table, g_strdup ("trt_profile_min_shapes"), format_shapes (inputs, 1));
  g_hash_table_insert (table, g_strdup ("trt_profile_opt_shapes"),
                       format_shapes (inputs, settings->batch_limit));
  g_hash_table_insert (table, g_strdup ("trt_profile_max_shapes"),
                       format_shapes (inputs, settings->batch_limit));
}

/* Returns: whether TensorRT is to keep its engines: as the user says, or else if there is a folder
 */
static gboolean
keeps_engines (const TpuLoadSettings *settings, GHashTable *table)
{
  const gchar *wanted = g_hash_table_lookup (table, "trt_engine_cache_enable");

  if (wanted)
    return !g_str_equal (wanted, "0") && g_ascii_strcasecmp (wanted, "false") != 0;
  return settings->cache_dir != NULL;
}

/* Returns: (transfer full): the name of the folder for this model, built with these options */
static gchar *
name_folder (const TpuLoadSettings *settings, GHashTable *table)
{
  g_autoptr (GChecksum) digest = g_checksum_new (G_CHECKSUM_SHA256);
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (table), (GCompareFunc) g_strcmp0);

  g_checksum_update (digest, g_bytes_get_data (settings->model, NULL),
                     (gssize) g_bytes_get_size (settings->model));
  for (GList *link = names; link; link = link->next) {
    const gchar *name = link->data;
    g_autofree gchar *line = g_strconcat (name, "=", g_hash_table_lookup (table, name), "\n", NULL);

    if (!strstr (name, "_cache_"))
      g_checksum_update (digest, (const guchar *) line, -1);
  }
  return g_strconcat ("tensorrt-", g_checksum_get_string (digest), NULL);
}

/* The provider names an engine by the graph's layers and not by its weights, so all fine-tunes of
 * one architecture would run the first one's engine. Each model therefore gets its own folder. */
static void
place_cache (const TpuLoadSettings *settings, GHashTable *table)
{
  const gchar *given = g_hash_table_lookup (table, "trt_engine_cache_path");
  const gchar *calibration = g_hash_table_lookup (table, "trt_int8_calibration_table_name");
  const gchar *parent = given ? given : settings->cache_dir ? settings->cache_dir : "";
  g_autofree gchar *name = name_folder (settings, table);
  g_autofree gchar *folder = g_build_filename (parent, name, NULL);

  if (g_mkdir_with_parents (folder, 0700) != 0) {
    g_message ("TensorRT's engine is not kept, as '%s' cannot be made: %s", folder,
               g_strerror (errno));
    g_hash_table_insert (table, g_strdup ("trt_engine_cache_enable"), g_strdup ("0"));
    return;
  }

  /* The provider looks for this file in the cache's folder, and the user put it in the one given.
   */
  if (calibration) {
    g_autofree gchar *base = g_canonicalize_filename (given ? given : ".", NULL);

    g_hash_table_insert (table, g_strdup ("trt_int8_calibration_table_name"),
                         g_canonicalize_filename (calibration, base));
  }

  /* The timings of kernels hold for any weights, and shorten the next model's build. */
  if (settings->cache_dir && !g_hash_table_contains (table, "trt_timing_cache_enable") &&
      !g_hash_table_contains (table, "trt_timing_cache_path")) {
    g_hash_table_insert (table, g_strdup ("trt_timing_cache_enable"), g_strdup ("1"));
    g_hash_table_insert (table, g_strdup ("trt_timing_cache_path"), g_strdup (settings->cache_dir));
  }
  g_hash_table_insert (table, g_strdup ("trt_engine_cache_enable"), g_strdup ("1"));
  g_hash_table_insert (table, g_strdup ("trt_engine_cache_path"), g_steal_pointer (&folder));
}

void
tpu_ort_tensorrt_complete (const TpuLoadSettings *settings, GHashTable *table)
{
  add_batch_range (settings, table);
  if (keeps_engines (settings, table))
    place_cache (settings, table);
}

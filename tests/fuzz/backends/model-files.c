/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* All that reads or changes an ONNX, TFLite or IR file before its library sees it. An input that
 * starts with "cache" is a cache entry instead. */

#include "formats/ir/tpu-ir-file.h"
#include "formats/onnx/tpu-onnx-file.h"
#include "formats/onnx/tpu-onnx-prune.h"
#include "formats/onnx/tpu-onnx-shapes.h"
#include "formats/onnx/tpu-onnx-traits.h"
#include "formats/tflite/tpu-tflite-check.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "formats/tflite/tpu-tflite-prune.h"
#include "formats/tflite/tpu-tflite-rewrite.h"
#include "tpu-cache-entry.h"
#include "tpu-fuzz.h"

#include <math.h>
#include <stdio.h>

#define CACHE_MARK "cache"

static void
check_verdict (gboolean ok, const GError *error)
{
  g_assert_true (ok ? error == NULL : g_utf8_validate (error->message, -1, NULL));
}

static void
check_layer (const TpuLayer *layer)
{
  g_assert_true (g_utf8_validate (layer->name, -1, NULL));
  g_assert_true (isfinite (layer->scale) && layer->scale >= 0);
  for (guint i = 0; i < layer->shape.rank; i++)
    g_assert_cmpint (layer->shape.dims[i], >=, TPU_DIM_FREE);
}

static void
read_onnx_layer (GBytes *file, const gchar *name, gboolean is_input)
{
  TpuLayer layer = { name, .type = TPU_TYPE_INT8 };

  layer.any_rank = !tpu_onnx_file_has_shape (file, name, is_input);
  tpu_onnx_file_get_quantisation (file, is_input, &layer);
  check_layer (&layer);
}

/* Returns: (transfer full): @file with a size for each free dimension */
static GBytes *
fix_onnx_shapes (GBytes *file)
{
  g_autoptr (GArray) inputs = tpu_onnx_shapes_list_free (file);

  for (guint i = 0; i < inputs->len; i++) {
    TpuLayer *layer = &g_array_index (inputs, TpuLayer, i);

    check_layer (layer);
    for (guint dim = 0; dim < layer->shape.rank; dim++)
      layer->shape.dims[dim] = 300;
  }
  return tpu_onnx_shapes_fix (file, inputs);
}

/* The layers have the names that most seeds give them. */
static void
fuzz_onnx (GBytes *file)
{
  g_autoptr (GHashTable) properties =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr (GBytes) pruned = tpu_onnx_prune (file, (const gchar *[]){ "y", NULL });
  g_autoptr (GBytes) fixed = fix_onnx_shapes (pruned);
  g_autoptr (GBytes) plain = tpu_onnx_file_drop_weight_inputs (fixed);
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) layers = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  gboolean ok = tpu_onnx_file_check (file, "model", &error);

  check_verdict (ok, error);
  read_onnx_layer (file, "x", TRUE);
  read_onnx_layer (file, "y", FALSE);
  tpu_onnx_file_get_properties (file, properties);
  tpu_onnx_is_quantised (file);
  tpu_onnx_list_layers (file, "model", layers, layers, NULL);
  for (guint i = 0; i < layers->len; i++)
    check_layer (&g_array_index (layers, TpuLayer, i));

  /* What is changed before the library sees it is no worse a file. */
  g_assert_true (!ok || tpu_onnx_file_check (plain, "model", NULL));
  g_assert_cmpint (tpu_onnx_file_get_opset (plain, "ai.onnx"), ==,
                   tpu_onnx_file_get_opset (file, "ai.onnx"));
}

/* Returns: (nullable): the name of the last output */
static const gchar *
read_tflite (GBytes *bytes)
{
  g_auto (TpuTfliteFile) file = { 0 };
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) with_sink = NULL;
  gboolean ok = tpu_tflite_file_read (&file, bytes, "model", &error) &&
                tpu_tflite_check_is_for_cpu (bytes, "model", &error) &&
                (with_sink = tpu_tflite_add_sink (bytes, "model", &error));

  check_verdict (ok, error);
  if (!ok)
    return NULL;
  for (guint i = 0; i < file.inputs->len; i++)
    check_layer (&g_array_index (file.inputs, TpuLayer, i));
  for (guint i = 0; i < file.outputs->len; i++)
    check_layer (&g_array_index (file.outputs, TpuLayer, i));
  g_assert_true (tpu_tflite_declares_operator (with_sink, TPU_TFLITE_SINK));
  return g_array_index (file.outputs, TpuLayer, file.outputs->len - 1).name;
}

static void
fuzz_tflite (GBytes *file)
{
  const gchar *output = read_tflite (file);
  g_autoptr (GBytes) pruned =
      tpu_tflite_prune (file, (const gchar *[]){ output ? output : "y", NULL });

  tpu_tflite_file_is_quantised (file);
  if (pruned != file)
    read_tflite (pruned);
}

static void
fuzz_ir (GBytes *xml)
{
  g_autoptr (GArray) inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  g_autoptr (GError) error = NULL;
  TpuIrFile file;
  gboolean ok = tpu_ir_file_read (&file, xml, "model", &error);

  check_verdict (ok, error);
  g_array_append_vals (inputs, &(TpuLayer){ .shape = { 2, { TPU_DIM_FREE, 3 } } }, 1);
  g_bytes_unref (tpu_ir_file_fix_shapes (xml, inputs));
  /* Any bytes will do as weights. */
  tpu_ir_file_check_weights (xml, xml, NULL);
}

static gboolean
is_intact (TpuCacheEntry *entry)
{
  g_autoptr (GBytes) content = tpu_cache_entry_read (entry);

  return content != NULL;
}

static void
fuzz_cache (GBytes *content)
{
  g_autoptr (GBytes) model = g_bytes_new_static ("model", 5);
  g_autofree gchar *folder = g_path_get_dirname (tpu_fuzz_write ("model", model));
  g_autoptr (TpuCacheEntry) entry =
      tpu_cache_entry_new (&(TpuLoadSettings){ model, .cache_dir = folder }, CACHE_MARK, "entry");
  FILE *draft = fopen (tpu_cache_entry_begin (entry), "we");
  g_autofree gchar *name = g_path_get_basename (tpu_cache_entry_get_path (entry));
  g_autofree gchar *sum_name = g_strconcat (name, ".sum", NULL);
  gsize size = g_bytes_get_size (content);
  guint8 *data = g_memdup2 (g_bytes_get_data (content, NULL), size);
  g_autoptr (GBytes) damaged = g_bytes_new_take (data, size);

  g_assert_nonnull (draft);
  g_assert_true (fwrite (data, 1, size, draft) == size);
  fclose (draft);
  tpu_cache_entry_commit (entry);
  g_assert_true (is_intact (entry));

  data[g_bytes_hash (content) % size] ^= 1 << size % 8;
  tpu_fuzz_write (name, damaged);
  g_assert_false (is_intact (entry));
  tpu_fuzz_write (name, content);
  tpu_fuzz_write (sum_name, content);
  g_assert_false (is_intact (entry));
}

void
tpu_fuzz (GBytes *input)
{
  if (g_bytes_get_size (input) >= strlen (CACHE_MARK) &&
      memcmp (g_bytes_get_data (input, NULL), CACHE_MARK, strlen (CACHE_MARK)) == 0)
    fuzz_cache (input);
  else if (tpu_ir_file_probe (input) > 0)
    fuzz_ir (input);
  else if (tpu_tflite_file_probe (input) > tpu_onnx_file_probe (input))
    fuzz_tflite (input);
  else
    fuzz_onnx (input);
}

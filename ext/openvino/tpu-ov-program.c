/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ov-program.h"

#include "formats/ir/tpu-ir-file.h"
#include "tpu-cache-entry.h"
#include "tpu-choices.h"
#include "tpu-ov-devices.h"
#include "tpu-ov-layers.h"

#define PRECISION_KEY "INFERENCE_PRECISION_HINT"

enum {
  PRECISION_AUTO,
  PRECISION_FP32,
  PRECISION_BF16,
  PRECISION_FP16,
  N_PRECISIONS
};

static const TpuOptionChoice precision_choice = { "precision", { "auto", "fp32", "bf16", "fp16" } };
static const gchar *const library_precisions[N_PRECISIONS] = { NULL, "f32", "bf16", "f16" };

static void
set (GHashTable *table, const gchar *key, const gchar *value)
{
  g_hash_table_insert (table, (gpointer) key, g_strdup (value));
}

/* Returns: (transfer full) (nullable): the library's properties for @settings */
static GHashTable *
choose_properties (const TpuLoadSettings *settings, GError **error)
{
  g_autoptr (GHashTable) table = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autofree gchar *threads = g_strdup_printf ("%u", settings->threads);
  guint precision;

  if (!tpu_choices_parse (settings, "OpenVINO", &precision_choice, 1, &precision, NULL, error))
    return NULL;
  set (table, "PERFORMANCE_HINT", "LATENCY");
  if (settings->on_operator)
    set (table, "PERF_COUNT", "YES");
  if (tpu_ov_device_is_cpu (settings->device)) {
    /* With one stream a run stays on the caller's thread, which the scheduler pauses and places. */
    set (table, "NUM_STREAMS", "1");
    set (table, "INFERENCE_NUM_THREADS", threads);
    set (table, "ENABLE_CPU_PINNING", "NO");
    /* Left to itself, the library computes in fewer bits than the file has. */
    set (table, "DYNAMIC_QUANTIZATION_GROUP_SIZE", "0");
    precision = MAX (precision, PRECISION_FP32);
  }
  if (precision != PRECISION_AUTO)
    set (table, PRECISION_KEY, library_precisions[precision]);
  return g_steal_pointer (&table);
}

/* The C API imports a model with its core's properties alone, so each program has a core. */
static gboolean
make_core (TpuOvProgram *program, const gchar *device, GHashTable *table, GError **error)
{
  g_autoptr (GArray) properties = g_array_new (FALSE, FALSE, sizeof (OvProperty));
  GHashTableIter iter;
  gpointer key, value;

  for (g_hash_table_iter_init (&iter, table); g_hash_table_iter_next (&iter, &key, &value);)
    g_array_append_vals (properties, &(OvProperty){ key, value }, 1);
  return tpu_ov_check (tpu_ov.core_create (&program->core), error) &&
         tpu_ov_check (tpu_ov.core_set_properties (program->core, device, properties->len,
                                                   (const OvProperty *) properties->data),
                       error);
}

static gboolean
import (TpuOvProgram *program, const gchar *device, TpuCacheEntry *entry)
{
  GBytes *blob = program->blob = entry ? tpu_cache_entry_read (entry) : NULL;

  if (blob &&
      !tpu_ov_check (tpu_ov.core_import_model (program->core, g_bytes_get_data (blob, NULL),
                                               g_bytes_get_size (blob), device, &program->compiled),
                     NULL))
    g_clear_pointer (&program->blob, g_bytes_unref);
  return program->blob != NULL;
}

static gboolean
compile (TpuOvProgram *program, const TpuLoadSettings *settings, const gchar *device,
         TpuCacheEntry *entry, GError **error)
{
  GBytes *weights = program->source.weights;
  g_autoptr (OvModel) model = NULL;
  const gchar *draft;

  if ((weights && !tpu_ir_file_check_weights (settings->model, weights, error)) ||
      !(model = tpu_ov_source_read (&program->source, settings, program->core, error)) ||
      !tpu_ov_check (tpu_ov.core_compile_model_props (program->core, model, device, 0, NULL,
                                                      &program->compiled),
                     error))
    return FALSE;
  if (entry && (draft = tpu_cache_entry_begin (entry)) &&
      tpu_ov_check (tpu_ov.compiled_model_export_model (program->compiled, draft), NULL))
    tpu_cache_entry_commit (entry);
  return TRUE;
}

/* A device that lacks the arithmetic that was asked for takes more bits, without a word. */
static const gchar *
read_precision (const TpuOvProgram *program)
{
  g_autofree gchar *name = NULL;
  gchar *text;

  if (!tpu_ov_check (tpu_ov.compiled_model_get_property (program->compiled, PRECISION_KEY, &text),
                     NULL))
    return NULL;
  name = tpu_ov_take_string (text);
  for (guint i = PRECISION_FP32; i < N_PRECISIONS; i++) {
    if (g_str_equal (name, library_precisions[i]))
      return precision_choice.values[i];
  }
  return NULL;
}

gboolean
tpu_ov_program_init (TpuOvProgram *program, const TpuLoadSettings *settings, GError **error)
{
  const gchar *device = tpu_ov_get_device_name (settings->device);
  g_autoptr (GHashTable) properties = choose_properties (settings, error);
  g_autoptr (TpuCacheEntry) entry = NULL;
  g_autoptr (GError) cause = NULL;
  TpuLoadSettings keyed = *settings;

  if (!properties || !tpu_ov_source_init (&program->source, settings, error) ||
      !tpu_ov_open (error))
    return FALSE;
  /* Where integer convolutions cannot be trusted, a quantised graph multiplies in floats, and still
   * rounds where the file says. An IR was quantised for this library, and is left to it. */
  if (program->source.is_quantised && program->source.inputs &&
      tpu_ov_device_is_cpu (settings->device) && !tpu_ov_cpu_has_int8 ())
    set (properties, "LP_TRANSFORMS_MODE", "NO");
  if (make_core (program, device, properties, &cause)) {
    set (properties, "device", device);
    keyed.options = properties;
    entry = tpu_cache_entry_new (&keyed, tpu_ov.core_create, "openvino");
    if (!import (program, device, entry))
      compile (program, settings, device, entry, &cause);
  }
  if (cause) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "OpenVINO cannot load '%s' for '%s': %s. %s export the model again.",
                 settings->name, settings->device, cause->message,
                 program->source.weights && tpu_ov_device_is_cpu (settings->device)
                     ? "Download or"
                     : "Set backend=auto and device=cpu, or");
    return FALSE;
  }
  program->precision = program->source.is_quantised ? "int8" : read_precision (program);
  program->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  program->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  return tpu_ov_layers_read (program->compiled, &program->source, settings->name, program->inputs,
                             program->outputs, error);
}

void
tpu_ov_program_clear (TpuOvProgram *program)
{
  g_clear_pointer (&program->compiled, tpu_ov.compiled_model_free);
  g_clear_pointer (&program->core, tpu_ov.core_free);
  g_clear_pointer (&program->blob, g_bytes_unref);
  g_clear_pointer (&program->inputs, g_array_unref);
  g_clear_pointer (&program->outputs, g_array_unref);
  tpu_ov_source_clear (&program->source);
}

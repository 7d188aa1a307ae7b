/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-compile.h"

#include "formats/tflite/tpu-tflite-rewrite.h"
#include "tpu-choices.h"

enum {
  KERNELS,
  PRECISION,
  N_CHOICES
};

static const TpuOptionChoice choices[N_CHOICES] = {
  [KERNELS] = { "kernels", { "xnnpack", "builtin", "reference" } },
  [PRECISION] = { "precision", { "auto", "fp32", "fp16" } },
};

enum {
  XNNPACK_INT8 = 1 << 0,
  XNNPACK_UINT8 = 1 << 1,
  XNNPACK_FORCE_FP16 = 1 << 2,
};

/* Where LiteRT looks for the CPU's options: XNNPACK and the interpreter in 2.2, and both in 2.4. A
 * group that it does not know is ignored. */
static const gchar *const cpu_groups[] = { "xnnpack", "cpu_delegate", "cpu_options" };

/* @text: "name = value" lines */
static gboolean
add_text_options (LiteRtOptions *options, const gchar *group, const gchar *text, GError **error)
{
  gchar *copy = g_strdup (text);
  LiteRtOpaque *opaque;

  if (!tpu_litert_check (tpu_litert.CreateOpaqueOptions (group, copy, g_free, &opaque), error)) {
    g_free (copy);
    return FALSE;
  }
  return tpu_litert_check (tpu_litert.AddOpaqueOptions (options, opaque), error);
}

static gboolean
add_cpu_options (LiteRtOptions *options, const TpuLoadSettings *settings, const guint *chosen,
                 TpuLiteRtCache *cache, GError **error)
{
  g_autoptr (GString) text = g_string_new (NULL);

  g_string_append_printf (text, "num_threads = %u\nkernel_mode = \"%s\"\n", settings->threads,
                          choices[KERNELS].values[chosen[KERNELS]]);
  if (g_str_equal (choices[PRECISION].values[chosen[PRECISION]], "fp16"))
    g_string_append_printf (text, "flags = %d\n",
                            XNNPACK_INT8 | XNNPACK_UINT8 | XNNPACK_FORCE_FP16);
  if (cache)
    tpu_litert_cache_append_option (cache, text);

  for (guint i = 0; i < G_N_ELEMENTS (cpu_groups); i++) {
    if (!add_text_options (options, cpu_groups[i], text->str, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
create_options (TpuLiteRtProgram *program, const TpuLoadSettings *settings, TpuLiteRtSink *sink,
                GError **error)
{
  if (!tpu_litert_check (tpu_litert.CreateOptions (&program->options), error) ||
      !tpu_litert_check (
          tpu_litert.SetOptionsHardwareAccelerators (program->options, LITERT_HARDWARE_CPU), error))
    return FALSE;

  if (sink &&
      !tpu_litert_check (tpu_litert.AddCustomOpKernelOption (program->options, TPU_TFLITE_SINK, 1,
                                                             &tpu_litert_sink_kernel, sink),
                         error))
    return FALSE;

  program->package.signature = settings->package;
  if (settings->package && !tpu_litert_check (tpu_litert.AddCustomOpKernelOption (
                                                  program->options, settings->package->custom_op, 1,
                                                  &tpu_litert_package_kernel, &program->package),
                                              error))
    return FALSE;

  return !settings->on_operator || add_text_options (program->options, "runtime_options_string",
                                                     "enable_profiling = true\n", error);
}

/* Returns: (transfer full) (nullable): what @message has between @before and the first of @ends */
static gchar *
extract (const gchar *message, const gchar *before, const gchar *ends)
{
  const gchar *start = strstr (message, before);

  if (!start)
    return NULL;
  start += strlen (before);
  return g_strndup (start, strcspn (start, ends));
}

static void
explain_failure (const TpuLoadSettings *settings, const guint *chosen, const gchar *message,
                 GError **error)
{
  g_autofree gchar *custom = extract (message, "unresolved custom op: ", ";");
  g_autofree gchar *builtin = extract (message, "op for builtin opcode ", ".");
  g_autofree gchar *number = extract (message, "builtin_code out of range: ", ".");

  if (custom) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses the custom operator '%s', which LiteRT does not have. Export the model "
                 "with built-in operators only.",
                 settings->name, custom);
  } else if (strstr (message, "Select TensorFlow op")) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses TensorFlow's own (Flex) operators, which LiteRT does not have. Export "
                 "the model with built-in operators only.",
                 settings->name);
  } else if (builtin || number) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses the operator %s, which is newer than the installed LiteRT. Export the "
                 "model with an older converter, or upgrade LiteRT.",
                 settings->name, builtin ? builtin : number);
  } else if (g_str_equal (choices[PRECISION].values[chosen[PRECISION]], "fp16")) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "LiteRT cannot load '%s' with precision=fp16: %s. This processor or this model "
                 "may not have it: leave the option out.",
                 settings->name, message);
  } else {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "LiteRT cannot load '%s': %s. The file may be damaged: download or export it "
                 "again.",
                 settings->name, message);
  }
}

gboolean
tpu_litert_compile (TpuLiteRtProgram *program, const TpuLoadSettings *settings, GBytes *bytes,
                    TpuLiteRtSink *sink, LiteRtLayout *layouts, guint n_outputs, GError **error)
{
  g_autoptr (GError) cause = NULL;
  guint chosen[N_CHOICES];

  if (!tpu_choices_parse (settings, "LiteRT", choices, N_CHOICES, chosen, NULL, error))
    return FALSE;

  program->bytes = g_bytes_ref (bytes);
  if (!tpu_litert_check (
          tpu_litert.CreateModelFromBuffer (tpu_litert.environment, g_bytes_get_data (bytes, NULL),
                                            g_bytes_get_size (bytes), &program->model),
          NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' (%" G_GSIZE_FORMAT
                 " bytes) is truncated or damaged, or newer than the installed LiteRT. Download it "
                 "again, export it with an older converter, or upgrade LiteRT.",
                 settings->name, g_bytes_get_size (settings->model));
    return FALSE;
  }

  /* Only XNNPACK, the default, packs weights. */
  program->cache = chosen[KERNELS] == 0 ? tpu_litert_cache_new (settings) : NULL;

  if (!create_options (program, settings, sink, error) ||
      !add_cpu_options (program->options, settings, chosen, program->cache, error))
    return FALSE;

  gint status = tpu_litert.CreateCompiledModel (tpu_litert.environment, program->model,
                                                program->options, &program->compiled);
  if (status == LITERT_OK)
    status = tpu_litert.GetCompiledModelOutputTensorLayouts (program->compiled, 0, n_outputs,
                                                             layouts, true);
  if (!tpu_litert_check (status, &cause)) {
    explain_failure (settings, chosen, cause->message, error);
    return FALSE;
  }

  if (program->cache)
    tpu_litert_cache_save (program->cache);
  return TRUE;
}

void
tpu_litert_program_clear (TpuLiteRtProgram *program)
{
  g_clear_pointer (&program->compiled, tpu_litert.DestroyCompiledModel);
  g_clear_pointer (&program->cache, tpu_litert_cache_free);
  g_clear_pointer (&program->options, tpu_litert.DestroyOptions);
  g_clear_pointer (&program->model, tpu_litert.DestroyModel);
  g_clear_pointer (&program->bytes, g_bytes_unref);
}

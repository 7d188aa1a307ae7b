/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-compile.h"

#include "formats/tflite/tpu-tflite-check.h"
#include "formats/tflite/tpu-tflite-operator.h"
#include "formats/tflite/tpu-tflite-rewrite.h"
#include "tpu-choices.h"
#include "tpu-litert-chain.h"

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
  KERNELS_XNNPACK,
  KERNELS_BUILTIN,
};

enum {
  PRECISION_AUTO,
  PRECISION_FP32,
  PRECISION_FP16,
};

/* Makes a compiled model keep its errors for tpu_litert_check_compiled(), instead of printing them.
 */
#define KEEP_ERRORS "error_reporter_mode = 2\n"

#define GPU_FP16 "precision = 1\n"
#define GPU_FP32 "precision = 2\n"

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
  if (chosen[PRECISION] == PRECISION_FP16)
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
  gint hardware =
      LITERT_HARDWARE_CPU | (program->device == TPU_LITERT_GPU ? LITERT_HARDWARE_GPU : 0);

  if (!tpu_litert_check (tpu_litert.CreateOptions (&program->options), error) ||
      !tpu_litert_check (tpu_litert.SetOptionsHardwareAccelerators (program->options, hardware),
                         error))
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

  return add_text_options (
      program->options, "runtime_options_string",
      settings->on_operator ? KEEP_ERRORS "enable_profiling = true\n" : KEEP_ERRORS, error);
}

/* One attempt to compile a file. */
typedef struct {
  const TpuLoadSettings *settings;
  guint chosen[N_CHOICES];
  TpuLiteRtSink *sink;
  LiteRtLayout *layouts;
  guint n_outputs;
  gboolean gpu_in_fp16;
} Recipe;

static gboolean
read_model (TpuLiteRtProgram *program, GBytes *bytes)
{
  program->bytes = g_bytes_ref (bytes);
  return tpu_litert.CreateModelFromBuffer (tpu_litert.environment, g_bytes_get_data (bytes, NULL),
                                           g_bytes_get_size (bytes), &program->model) == LITERT_OK;
}

/* Returns: FALSE on a failure, whose cause LiteRT frees with the half-made model */
static gboolean
create_compiled (TpuLiteRtProgram *program, const Recipe *recipe)
{
  LiteRtEnvironment *environment = tpu_litert_device_open (program->device, NULL);

  /* Left to itself, LiteRT computes in half precision wherever the GPU can. */
  if (create_options (program, recipe->settings, recipe->sink, NULL) &&
      add_cpu_options (program->options, recipe->settings, recipe->chosen, program->cache, NULL) &&
      add_text_options (program->options, "gpu_options", recipe->gpu_in_fp16 ? GPU_FP16 : GPU_FP32,
                        NULL))
    program->compiled =
        tpu_litert_chain_compile (environment, program->model, program->options,
                                  program->delegate.handle, &program->share.counter);
  return program->compiled != NULL;
}

/* Prepares every operator, which is when LiteRT finds those that it cannot run. */
static gboolean
prepare (TpuLiteRtProgram *program, const Recipe *recipe, GError **error)
{
  return tpu_litert_check_compiled (
      program->compiled,
      tpu_litert.GetCompiledModelOutputTensorLayouts (program->compiled, 0, recipe->n_outputs,
                                                      recipe->layouts, true),
      error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuLiteRtProgram, tpu_litert_program_clear)

static gboolean
has_operator (const Recipe *recipe, TpuTfliteOperator op)
{
  g_autoptr (GBytes) bytes = tpu_tflite_declare_only (op);
  g_auto (TpuLiteRtProgram) trial = { 0 };

  return read_model (&trial, bytes) && create_compiled (&trial, recipe);
}

/* Returns: (transfer full) (nullable): the first built-in operator in the model that LiteRT lacks
 */
static gchar *
find_missing_operator (const Recipe *recipe)
{
  g_autoptr (GArray) operators = tpu_tflite_list_operators (recipe->settings->model);

  for (guint i = 0; i < operators->len; i++) {
    TpuTfliteOperator op = g_array_index (operators, TpuTfliteOperator, i);

    if (!has_operator (recipe, op))
      return tpu_tflite_describe_operator (op);
  }
  return NULL;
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
explain_failure (const Recipe *recipe, const gchar *message, GError **error)
{
  const TpuLoadSettings *settings = recipe->settings;
  g_autofree gchar *custom = extract (message, "unresolved custom op: ", ";");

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
  } else if (recipe->chosen[PRECISION] == PRECISION_FP16) {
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

/* Finds out why create_compiled() failed for @program. Without XNNPACK, LiteRT looks no further
 * than the file's tables before it hands over the compiled model, and with it any later message. */
static void
diagnose (const Recipe *recipe, const TpuLiteRtProgram *program, GError **error)
{
  g_auto (TpuLiteRtProgram) trial = { 0 };
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *missing = NULL;
  Recipe plain = *recipe;

  if (plain.chosen[KERNELS] == KERNELS_XNNPACK)
    plain.chosen[KERNELS] = KERNELS_BUILTIN;

  gboolean is_readable = read_model (&trial, program->bytes) && create_compiled (&trial, &plain);

  if (is_readable && program->device != TPU_LITERT_CPU)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "LiteRT cannot compile '%s' for '%s'%s. Export the model with fixed sizes and "
                 "without loops, or set device=cpu.",
                 recipe->settings->name, recipe->settings->device,
                 recipe->gpu_in_fp16 ? " with precision=fp16, which not every GPU has" : "");
  else if (is_readable)
    explain_failure (recipe,
                     prepare (&trial, &plain, &cause)
                         ? "XNNPACK refuses it, although options=kernels=builtin can load it"
                         : cause->message,
                     error);
  else if ((missing = find_missing_operator (&plain)))
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses the operator %s, which is newer than the installed LiteRT. Export the "
                 "model with an older converter, or upgrade LiteRT.",
                 recipe->settings->name, missing);
  else
    explain_failure (recipe, "a tensor or an operator is wrongly described", error);
}

/* A delegate may claim to follow a change of size, and go on computing the old one. Without that
 * claim, LiteRT works out the new sizes before it offers the graph again. */
void
tpu_litert_program_begin_resize (TpuLiteRtProgram *program)
{
  program->share.taken = program->share.left = 0;
  if (program->delegate.handle)
    program->delegate.handle->flags &= ~(gint64) TFLITE_ALLOWS_DYNAMIC_TENSORS;
}

gboolean
tpu_litert_program_check_share (const TpuLiteRtProgram *program, const gchar *name, GError **error)
{
  if (program->share.taken > 0 || program->share.left == 0)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "%s takes none of the %u operators of '%s', so all would run on the CPU. Use a "
               "model that is made for it (for an NPU, quantised or compiled with its maker's "
               "tool), or set device=cpu.",
               program->device == TPU_LITERT_GPU ? "The GPU" : program->delegate.library,
               program->share.left, name);
  return FALSE;
}

/* Reads the user's options, and starts the delegate with those that are not LiteRT's. */
static gboolean
apply_options (TpuLiteRtProgram *program, Recipe *recipe, GError **error)
{
  g_autoptr (GHashTable) others =
      program->device == TPU_LITERT_DELEGATE
          ? g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free)
          : NULL;

  if (!tpu_choices_parse (recipe->settings, "LiteRT", choices, N_CHOICES, recipe->chosen, others,
                          error))
    return FALSE;
  if (program->device == TPU_LITERT_GPU) {
    recipe->gpu_in_fp16 = recipe->chosen[PRECISION] == PRECISION_FP16;
    recipe->chosen[PRECISION] = PRECISION_AUTO;
  }
  return !others || tpu_litert_delegate_open (&program->delegate, others, error);
}

gboolean
tpu_litert_compile (TpuLiteRtProgram *program, const TpuLoadSettings *settings, GBytes *bytes,
                    TpuLiteRtSink *sink, LiteRtLayout *layouts, guint n_outputs, GError **error)
{
  Recipe recipe = { settings, { 0 }, sink, layouts, n_outputs, FALSE };
  g_autoptr (GError) cause = NULL;

  if (!apply_options (program, &recipe, error))
    return FALSE;

  if (!read_model (program, bytes)) {
    if (!tpu_tflite_check_is_stateless (settings->model, settings->name, error))
      return FALSE;
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' (%" G_GSIZE_FORMAT
                 " bytes) is truncated or damaged, or newer than the installed LiteRT. Download it "
                 "again, export it with an older converter, or upgrade LiteRT.",
                 settings->name, g_bytes_get_size (settings->model));
    return FALSE;
  }

  /* Only XNNPACK, the default, packs weights. Which it gets after a device depends on the driver.
   */
  if (recipe.chosen[KERNELS] == KERNELS_XNNPACK && program->device == TPU_LITERT_CPU)
    program->cache = tpu_litert_cache_new (settings);

  gboolean is_compiled = create_compiled (program, &recipe);

  if (!tpu_litert_program_check_share (program, settings->name, error))
    return FALSE;
  if (!is_compiled) {
    diagnose (&recipe, program, error);
    return FALSE;
  }
  if (!prepare (program, &recipe, &cause)) {
    explain_failure (&recipe, cause->message, error);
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
  tpu_litert_delegate_clear (&program->delegate);
  g_clear_pointer (&program->cache, tpu_litert_cache_free);
  g_clear_pointer (&program->options, tpu_litert.DestroyOptions);
  g_clear_pointer (&program->model, tpu_litert.DestroyModel);
  g_clear_pointer (&program->bytes, g_bytes_unref);
}

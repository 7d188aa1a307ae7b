/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-session.h"

#include "formats/onnx/tpu-onnx-file.h"
#include "tpu-cache-entry.h"
#include "tpu-choices.h"
#include "tpu-ort-layers.h"
#include "tpu-ort-provider.h"

#include <unistd.h>

enum {
  OPTIMISATION,
  PRECISION,
  MEMORY_ARENA,
  CPU_FALLBACK,
  N_CHOICES
};

static const TpuOptionChoice choices[N_CHOICES] = {
  [OPTIMISATION] = { "optimisation", { "all", "extended", "basic", "none" } },
  [PRECISION] = { "precision", { "auto", "fp32", "fp16" } },
  [MEMORY_ARENA] = { "memory-arena", { "true", "false" } },
  [CPU_FALLBACK] = { "cpu-fallback", { "auto", "false", "true" } },
};

static const guint optimisation_levels[] = { TPU_ORT_ENABLE_ALL, TPU_ORT_ENABLE_EXTENDED,
                                             TPU_ORT_ENABLE_BASIC, TPU_ORT_DISABLE_ALL };

static void
options_free (OrtSessionOptions *options)
{
  tpu_ort.ReleaseSessionOptions (options);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OrtSessionOptions, options_free)

static gboolean
is_on_cpu (const TpuLoadSettings *settings)
{
  return g_str_equal (settings->device, "cpu");
}

static gboolean
is_chosen (const guint *chosen, guint choice, const gchar *value)
{
  return g_str_equal (choices[choice].values[chosen[choice]], value);
}

static gboolean
configure (OrtSessionOptions *options, const gchar *key, const gchar *value, GError **error)
{
  return tpu_ort_check (tpu_ort.AddSessionConfigEntry (options, key, value), error);
}

static gboolean
select_device (OrtSessionOptions *options, const TpuLoadSettings *settings, const guint *chosen,
               GHashTable *provider_options, GError **error)
{
  if (is_on_cpu (settings)) {
    if (!is_chosen (chosen, PRECISION, "fp16"))
      return TRUE;
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "On the CPU, ONNX Runtime runs '%s' in the precision of its file. Leave out "
                 "precision=fp16, or choose a device that has it.",
                 settings->name);
    return FALSE;
  }

  const gchar *precision =
      is_chosen (chosen, PRECISION, "auto") ? NULL : choices[PRECISION].values[chosen[PRECISION]];

  gboolean may_use_cpu = is_chosen (chosen, CPU_FALLBACK, "auto")
                             ? tpu_ort_provider_needs_cpu (settings->device)
                             : is_chosen (chosen, CPU_FALLBACK, "true");

  return tpu_ort_provider_append (options, settings, precision, provider_options, error) &&
         configure (options,
                    may_use_cpu ? "session.record_ep_graph_assignment_info"
                                : "session.disable_cpu_ep_fallback",
                    "1", error);
}

static OrtSessionOptions *
options_new (const TpuLoadSettings *settings, TpuOrtProfile *profile, GError **error)
{
  g_autoptr (OrtSessionOptions) options = NULL;
  g_autoptr (GHashTable) provider_options =
      is_on_cpu (settings) ? NULL : g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  guint chosen[N_CHOICES];

  if (!tpu_choices_parse (settings, "ONNX Runtime", choices, N_CHOICES, chosen, provider_options,
                          error) ||
      !tpu_ort_check (tpu_ort.CreateSessionOptions (&options), error) ||
      !tpu_ort_check (tpu_ort.SetIntraOpNumThreads (options, (int) settings->threads), error) ||
      !configure (options, "session.intra_op.allow_spinning", "0", error) ||
      !tpu_ort_check (tpu_ort.SetSessionGraphOptimizationLevel (
                          options, optimisation_levels[chosen[OPTIMISATION]]),
                      error) ||
      !select_device (options, settings, chosen, provider_options, error))
    return NULL;

  if (is_chosen (chosen, MEMORY_ARENA, "false") &&
      !tpu_ort_check (tpu_ort.DisableCpuMemArena (options), error))
    return NULL;
  if (profile && !tpu_ort_profile_enable (profile, options, error))
    return NULL;
  return g_steal_pointer (&options);
}

/* Returns: (transfer full) (nullable): the whole match and then each group, if @pattern is found */
static GStrv
match (const gchar *pattern, const gchar *text)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, 0, 0, NULL);
  g_autoptr (GMatchInfo) info = NULL;

  return g_regex_match (regex, text, 0, &info) ? g_match_info_fetch_all (info) : NULL;
}

/* The library tells its limits in no other way than by its messages. */
static void
explain_failure (const TpuLoadSettings *settings, guint code, const gchar *message, GError **error)
{
  g_auto (GStrv) ir = match ("max supported IR version: (\\d+)", message);
  g_auto (GStrv) opset = match ("support for domain (\\S+) is till opset (\\d+)", message);
  g_auto (GStrv) op = match ("(\\S+)\\(-?\\d+\\) is not a registered function", message);
  g_auto (GStrv) unknown =
      match ("Op registered for (\\S+) |No opset import for domain '(.+?)'", message);

  if (ir) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' has IR version %" G_GINT64_FORMAT ", but ONNX Runtime %s reads up to %s. "
                 "Export the model for an older version, or upgrade ONNX Runtime.",
                 settings->name, tpu_onnx_file_get_ir_version (settings->model), tpu_ort.version,
                 ir[1]);
  } else if (opset) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses opset %" G_GINT64_FORMAT " of %s, but ONNX Runtime %s runs up to %s. "
                 "Export the model for an older opset, or upgrade ONNX Runtime.",
                 settings->name, tpu_onnx_file_get_opset (settings->model, opset[1]), opset[1],
                 tpu_ort.version, opset[2]);
  } else if (op) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses the custom operator '%s', which ONNX Runtime %s does not have. Export "
                 "the model with standard operators only.",
                 settings->name, op[1], tpu_ort.version);
  } else if (unknown) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' uses %s '%s', which ONNX Runtime %s does not have in the model's opset. "
                 "Export the model with standard operators only, and for ONNX Runtime.",
                 settings->name, *unknown[1] ? "the operator" : "operators of",
                 unknown[*unknown[1] ? 1 : 2], tpu_ort.version);
  } else if (strstr (message, "fallback to CPU EP")) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The device '%s' cannot run every operator of '%s'. %sSet the option "
                 "cpu-fallback=true to run the others on the CPU, or use device=cpu.",
                 settings->device, settings->name,
                 tpu_ort_get_fixing (settings->model, settings->device) == TPU_FIX_ALL
                     ? "Its inputs have free sizes, so first try an export with fixed ones. "
                     : "");
  } else if (!is_on_cpu (settings)) {
    g_set_error (
        error, TPU_ERROR, TPU_ERROR_DEVICE,
        "ONNX Runtime %s cannot load '%s' on the device '%s': %s. Check the device and its "
        "driver, or use device=cpu.",
        tpu_ort.version, settings->name, settings->device, message);
  } else {
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL, "ONNX Runtime %s cannot load '%s': %s. %s",
                 tpu_ort.version, settings->name, message,
                 code == TPU_ORT_NOT_IMPLEMENTED
                     ? "Export the model without that operator, or upgrade ONNX Runtime."
                     : "The file may be damaged: download or export it again.");
  }
}

/* Whether the CPU has every operator. The library tells that only if select_device() asked it to.
 */
static gboolean
is_left_to_cpu (const OrtSession *handle)
{
  const OrtEpAssignedSubgraph *const *parts;
  size_t count;

  if (!tpu_ort.Session_GetEpGraphAssignmentInfo ||
      !tpu_ort_check (tpu_ort.Session_GetEpGraphAssignmentInfo (handle, &parts, &count), NULL))
    return FALSE;
  for (size_t i = 0; i < count; i++) {
    const char *provider;

    if (!tpu_ort_check (tpu_ort.EpAssignedSubgraph_GetEpName (parts[i], &provider), NULL) ||
        !g_str_equal (provider, "CPUExecutionProvider"))
      return FALSE;
  }
  return count > 0;
}

static OrtSession *
load (const TpuLoadSettings *settings, GBytes *model, OrtSessionOptions *options, GError **error)
{
  g_autoptr (GError) cause = NULL;
  OrtSession *handle = NULL;
  OrtStatus *status = tpu_ort.CreateSessionFromArray (tpu_ort.env, g_bytes_get_data (model, NULL),
                                                      g_bytes_get_size (model), options, &handle);
  guint code = status ? tpu_ort.GetErrorCode (status) : 0;
  g_autofree gchar *logged = tpu_ort_take_logged_error ();
  gboolean ok = tpu_ort_check (status, &cause);

  /* Where the CPU may step in, it has taken the whole model from a provider without a driver. */
  if (!is_on_cpu (settings) && tpu_ort_says_provider_failed (logged)) {
    g_clear_pointer (&handle, tpu_ort.ReleaseSession);
    tpu_ort_provider_explain (settings->device, logged, error);
  } else if (!ok) {
    explain_failure (settings, code, cause->message, error);
  } else if (!is_on_cpu (settings) && is_left_to_cpu (handle)) {
    g_clear_pointer (&handle, tpu_ort.ReleaseSession);
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The device '%s' takes none of the operators of '%s', so all would run on the "
                 "CPU. Use a model that is made for it, or set device=cpu.",
                 settings->device, settings->name);
  }
  return handle;
}

static OrtSession *
load_from_file (const TpuLoadSettings *settings, OrtSessionOptions *options, GError **error)
{
  g_autoptr (GBytes) model = tpu_onnx_file_drop_weight_inputs (settings->model);

  return load (settings, model, options, error);
}

static OrtSession *
load_from_cache (const TpuLoadSettings *settings, TpuOrtProfile *profile, TpuCacheEntry *entry)
{
  g_autoptr (GBytes) graph = tpu_cache_entry_read (entry);
  g_autoptr (OrtSessionOptions) options = graph ? options_new (settings, profile, NULL) : NULL;

  if (!options ||
      !tpu_ort_check (tpu_ort.SetSessionGraphOptimizationLevel (options, TPU_ORT_DISABLE_ALL),
                      NULL))
    return NULL;
  return load (settings, graph, options, NULL);
}

static OrtSession *
load_into_cache (const TpuLoadSettings *settings, TpuOrtProfile *profile, TpuCacheEntry *entry)
{
  g_autoptr (OrtSessionOptions) options = options_new (settings, profile, NULL);
  const gchar *path = options ? tpu_cache_entry_begin (entry) : NULL;

  if (!path || !tpu_ort_check (tpu_ort.SetOptimizedModelFilePath (options, path), NULL))
    return NULL;

  OrtSession *handle = load_from_file (settings, options, NULL);
  if (handle)
    tpu_cache_entry_commit (entry);
  return handle;
}

static OrtSession *
open_handle (const TpuLoadSettings *settings, TpuOrtProfile *profile, GError **error)
{
  /* What another provider has compiled cannot be saved as a graph. */
  g_autoptr (TpuCacheEntry) entry =
      is_on_cpu (settings) ? tpu_cache_entry_new (settings, tpu_ort.version, "onnx") : NULL;
  OrtSession *handle = entry ? load_from_cache (settings, profile, entry) : NULL;

  if (!handle && entry)
    handle = load_into_cache (settings, profile, entry);
  if (handle)
    return handle;

  /* If the cache was at fault, as when memory is short, this succeeds; if not, it gives the error.
   */
  g_autoptr (OrtSessionOptions) options = options_new (settings, profile, error);
  return options ? load_from_file (settings, options, error) : NULL;
}

/* TensorRT refuses a range for a graph that it shares with other providers, since it then wants
 * the ranges of the values between them too. */
static OrtSession *
open_with_or_without_range (const TpuLoadSettings *settings, TpuOrtProfile *profile, GError **error)
{
  g_autoptr (GError) cause = NULL;
  OrtSession *handle = open_handle (settings, profile, &cause);
  TpuLoadSettings unbounded = *settings;

  if (!cause)
    return handle;
  if (settings->batch_limit == 0 || !strstr (cause->message, "no associated shape profiles")) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return NULL;
  }
  g_message ("TensorRT runs only parts of '%s', so it builds an engine whenever a batch is the "
             "largest or smallest so far. With batch-size=1 it builds once, at load.",
             settings->name);
  unbounded.batch_limit = 0;
  return open_handle (&unbounded, profile, error);
}

TpuOrtSession *
tpu_ort_session_new (const TpuLoadSettings *settings, GError **error)
{
  if (!tpu_onnx_file_check (settings->model, settings->name, error) || !tpu_ort_open (error))
    return NULL;

  g_autoptr (TpuOrtSession) session = g_atomic_rc_box_new0 (TpuOrtSession);

  session->name = g_strdup (settings->name);
  session->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  session->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  session->properties = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  tpu_onnx_file_get_properties (settings->model, session->properties);

  if (settings->on_operator) {
    session->profile = tpu_ort_profile_new (settings->on_operator, settings->operator_data, error);
    if (!session->profile)
      return NULL;
  }

  session->handle = open_with_or_without_range (settings, session->profile, error);
  if (!session->handle ||
      !tpu_ort_layers_read (session->handle, settings, session->inputs, session->outputs, error))
    return NULL;
  return g_steal_pointer (&session);
}

TpuOrtSession *
tpu_ort_session_ref (TpuOrtSession *session)
{
  return g_atomic_rc_box_acquire (session);
}

static void
session_clear (gpointer data)
{
  TpuOrtSession *session = data;

  if (session->handle && session->profile)
    tpu_ort_profile_report (session->profile, session->handle);
  if (session->handle)
    tpu_ort.ReleaseSession (session->handle);
  g_clear_pointer (&session->profile, tpu_ort_profile_free);
  g_hash_table_unref (session->properties);
  g_array_unref (session->outputs);
  g_array_unref (session->inputs);
  g_free (session->name);
}

void
tpu_ort_session_unref (TpuOrtSession *session)
{
  g_atomic_rc_box_release_full (session, session_clear);
}

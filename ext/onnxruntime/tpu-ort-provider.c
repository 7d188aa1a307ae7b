/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-provider.h"

#include <errno.h>

#define MAX_UNITS 64

typedef struct {
  const gchar *const *keys;
  const gchar *const *values;
  guint count;
} Pairs;

typedef struct {
  const gchar *prefix;       /* of the device's id */
  const gchar *library_name; /* in GetAvailableProviders() */
  const gchar *kind;         /* these two are of the units that are listed */
  TpuDeviceFlags flags;
  const gchar *unit_key;
  const gchar *named_unit; /* where units have names and not numbers, one that always exists */
  const gchar *unit_node;  /* a printf pattern for a file that exists if the unit does */
  const gchar *precision_key, *fp32, *fp16;
  const gchar *threads_key;
  const gchar *default_key, *default_value;
  void (*place_cache) (const TpuLoadSettings *settings, GHashTable *table);
  OrtStatus *(*append) (OrtSessionOptions *options, const Pairs *pairs);
} Provider;

static OrtStatus *
append_cuda (OrtSessionOptions *options, const Pairs *pairs)
{
  OrtCUDAProviderOptionsV2 *cuda;
  OrtStatus *status = tpu_ort.CreateCUDAProviderOptions (&cuda);

  if (status)
    return status;
  status = tpu_ort.UpdateCUDAProviderOptions (cuda, pairs->keys, pairs->values, pairs->count);
  if (!status)
    status = tpu_ort.SessionOptionsAppendExecutionProvider_CUDA_V2 (options, cuda);
  tpu_ort.ReleaseCUDAProviderOptions (cuda);
  return status;
}

static OrtStatus *
append_tensorrt (OrtSessionOptions *options, const Pairs *pairs)
{
  OrtTensorRTProviderOptionsV2 *tensorrt;
  OrtStatus *status = tpu_ort.CreateTensorRTProviderOptions (&tensorrt);

  if (status)
    return status;
  status =
      tpu_ort.UpdateTensorRTProviderOptions (tensorrt, pairs->keys, pairs->values, pairs->count);
  if (!status)
    status = tpu_ort.SessionOptionsAppendExecutionProvider_TensorRT_V2 (options, tensorrt);
  tpu_ort.ReleaseTensorRTProviderOptions (tensorrt);

  /* What TensorRT declines stays on the same GPU. */
  for (guint i = 0; !status && i < pairs->count; i++) {
    if (g_str_equal (pairs->keys[i], "device_id"))
      status = append_cuda (options, &(Pairs){ pairs->keys + i, pairs->values + i, 1 });
  }
  return status;
}

static OrtStatus *
append_openvino (OrtSessionOptions *options, const Pairs *pairs)
{
  return tpu_ort.SessionOptionsAppendExecutionProvider_OpenVINO_V2 (options, pairs->keys,
                                                                    pairs->values, pairs->count);
}

static OrtStatus *
append_qnn (OrtSessionOptions *options, const Pairs *pairs)
{
  return tpu_ort.SessionOptionsAppendExecutionProvider (options, "QNN", pairs->keys, pairs->values,
                                                        pairs->count);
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

/* The provider names an engine by the graph's layers and not by its weights, so all fine-tunes of
 * one architecture would run the first one's engine. Each model therefore gets its own folder. */
static void
place_tensorrt_cache (const TpuLoadSettings *settings, GHashTable *table)
{
  const gchar *given = g_hash_table_lookup (table, "trt_engine_cache_path");
  const gchar *calibration = g_hash_table_lookup (table, "trt_int8_calibration_table_name");
  const gchar *parent = given ? given : settings->cache_dir ? settings->cache_dir : "";
  g_autofree gchar *digest = NULL, *name = NULL, *folder = NULL;

  if (!keeps_engines (settings, table))
    return;
  digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, settings->model);
  name = g_strconcat ("tensorrt-", digest, NULL);
  folder = g_build_filename (parent, name, NULL);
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
  g_hash_table_insert (table, g_strdup ("trt_engine_cache_enable"), g_strdup ("1"));
  g_hash_table_insert (table, g_strdup ("trt_engine_cache_path"), g_steal_pointer (&folder));
}

static const Provider providers[] = {
  {
      .prefix = "cuda:",
      .library_name = "CUDAExecutionProvider",
      .kind = "gpu",
      .unit_key = "device_id",
      .unit_node = "/dev/nvidia%u",
      .append = append_cuda,
  },
  {
      .prefix = "tensorrt:",
      .library_name = "TensorrtExecutionProvider",
      .kind = "gpu",
      .unit_key = "device_id",
      .unit_node = "/dev/nvidia%u",
      .precision_key = "trt_fp16_enable",
      .fp32 = "0",
      .fp16 = "1",
      .place_cache = place_tensorrt_cache,
      .append = append_tensorrt,
  },
  {
      .prefix = "openvino:",
      .library_name = "OpenVINOExecutionProvider",
      .kind = "cpu",
      .flags = TPU_DEVICE_SHARES_CPU,
      .unit_key = "device_type",
      .named_unit = "CPU",
      .precision_key = "precision",
      .fp32 = "FP32",
      .fp16 = "FP16",
      .threads_key = "num_of_threads",
      .append = append_openvino,
  },
  {
      .prefix = "qnn:",
      .library_name = "QNNExecutionProvider",
      .kind = "npu",
      .unit_key = "device_id",
      .precision_key = "enable_htp_fp16_precision",
      .fp32 = "0",
      .fp16 = "1",
      .default_key = "backend_path",
      .default_value = "libQnnHtp.so",
      .append = append_qnn,
  },
};

static const Provider *
find_provider (const gchar *id)
{
  for (guint i = 0; i < G_N_ELEMENTS (providers); i++) {
    if (g_str_has_prefix (id, providers[i].prefix))
      return &providers[i];
  }
  return NULL;
}

static gboolean
is_in_library (const Provider *provider)
{
  return g_strv_contains ((const gchar *const *) tpu_ort.providers, provider->library_name);
}

/* Asking a provider would start its driver. Units count from 0, whichever nodes are visible. */
static guint
count_units (const Provider *provider)
{
  guint count = 0;

  if (!provider->unit_node)
    return 1;
  for (guint i = 0; i < MAX_UNITS; i++) {
    g_autofree gchar *node = g_strdup_printf (provider->unit_node, i);
    count += g_file_test (node, G_FILE_TEST_EXISTS);
  }
  return count;
}

gboolean
tpu_ort_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  if (!tpu_ort_open (error))
    return FALSE;

  g_autofree gchar *version = g_strconcat ("ONNX Runtime ", tpu_ort.version, NULL);

  func (&(TpuDeviceInfo){ "cpu", "cpu", version, .flags = TPU_DEVICE_SHARES_CPU }, user_data);
  for (guint i = 0; i < G_N_ELEMENTS (providers); i++) {
    const Provider *provider = &providers[i];
    guint count = is_in_library (provider) ? count_units (provider) : 0;

    for (guint unit = 0; unit < count; unit++) {
      g_autofree gchar *id = provider->named_unit
                                 ? g_strconcat (provider->prefix, provider->named_unit, NULL)
                                 : g_strdup_printf ("%s%u", provider->prefix, unit);
      func (&(TpuDeviceInfo){ id, provider->kind, version, .flags = provider->flags }, user_data);
    }
  }
  return TRUE;
}

/* Whether @id names a unit of @provider, and the library has that provider. */
static gboolean
check_device (const Provider *provider, const gchar *id, GError **error)
{
  if (!tpu_ort_open (error))
    return FALSE;

  const gchar *unit = id + strlen (provider->prefix);
  if (provider->named_unit ? *unit == '\0'
                           : !g_ascii_string_to_unsigned (unit, 10, 0, MAX_UNITS - 1, NULL, NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' does not name a unit of the device. Write it like '%s%s'.", id,
                 provider->prefix, provider->named_unit ? provider->named_unit : "0");
    return FALSE;
  }

  if (!is_in_library (provider)) {
    g_autofree gchar *present = g_strjoinv (", ", tpu_ort.providers);
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The device '%s' needs %s, but this ONNX Runtime %s has only %s. Set "
                 "GST_TPU_ONNXRUNTIME_LIBRARY to a build that has it, or use device=cpu.",
                 id, provider->library_name, tpu_ort.version, present);
    return FALSE;
  }
  return TRUE;
}

gboolean
tpu_ort_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  const Provider *provider = id ? find_provider (id) : NULL;

  if (!provider)
    return TRUE;
  if (!check_device (provider, id, error))
    return FALSE;
  func (&(TpuDeviceInfo){ id, "accelerator", .version = "" }, user_data);
  return TRUE;
}

/* Some of the providers' options load engines, tables and libraries from files, and others save the
 * model. They differ from release to release and are passed on unread, so they are judged by the
 * words in their names. None of this back end's own options has such a word. */
gboolean
tpu_ort_is_safe_option (const gchar *name)
{
  static const gchar *const words[] = {
    "cache",   "calibration_table_name",
    "config",  "context",
    "dir",     "dump",
    "file",    "folder",
    "package", "path",
    "save",
  };
  g_autoptr (GString) lower = g_string_ascii_down (g_string_new (name));

  g_string_replace (lower, "profile", " ", 0);
  for (guint i = 0; i < G_N_ELEMENTS (words); i++) {
    if (strstr (lower->str, words[i]))
      return FALSE;
  }
  return TRUE;
}

static void
add_default (GHashTable *table, const gchar *key, const gchar *value)
{
  if (key && !g_hash_table_contains (table, key))
    g_hash_table_insert (table, g_strdup (key), g_strdup (value));
}

static gboolean
add_implied_options (const Provider *provider, const TpuLoadSettings *settings,
                     const gchar *precision, GHashTable *table, GError **error)
{
  const gchar *device = settings->device;
  g_autofree gchar *threads = g_strdup_printf ("%u", settings->threads);
  gboolean half = g_strcmp0 (precision, "fp16") == 0;

  if (half && !provider->precision_key) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The device '%s' runs a model in the precision of its file. Leave out "
                 "precision=fp16, and export the model in float16 instead.",
                 device);
    return FALSE;
  }
  if (g_hash_table_contains (table, provider->unit_key)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The option '%s' follows from the device's id, '%s'. Set it there.",
                 provider->unit_key, device);
    return FALSE;
  }

  add_default (table, provider->unit_key, device + strlen (provider->prefix));
  add_default (table, provider->threads_key, threads);
  add_default (table, provider->default_key, provider->default_value);
  if (precision)
    add_default (table, provider->precision_key, half ? provider->fp16 : provider->fp32);
  if (provider->place_cache)
    provider->place_cache (settings, table);
  return TRUE;
}

gboolean
tpu_ort_provider_append (OrtSessionOptions *options, const TpuLoadSettings *settings,
                         const gchar *precision, GHashTable *provider_options, GError **error)
{
  const gchar *device = settings->device;
  const Provider *provider = find_provider (device);
  g_autoptr (GError) cause = NULL;
  guint count;

  if (!provider) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "ONNX models do not run on '%s'. Use device=cpu, or a model made for that device.",
                 device);
    return FALSE;
  }
  if (!check_device (provider, device, error) ||
      !add_implied_options (provider, settings, precision, provider_options, error))
    return FALSE;

  g_autofree const gchar **keys =
      (const gchar **) g_hash_table_get_keys_as_array (provider_options, &count);
  g_autofree const gchar **values = g_new (const gchar *, count);

  for (guint i = 0; i < count; i++)
    values[i] = g_hash_table_lookup (provider_options, keys[i]);

  /* A provider logs why it failed, and returns only "Failed to load shared library". */
  g_free (tpu_ort_take_logged_error ());
  if (tpu_ort_check (provider->append (options, &(Pairs){ keys, values, count }), &cause))
    return TRUE;

  g_autofree gchar *logged = tpu_ort_take_logged_error ();

  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "ONNX Runtime %s cannot open the device '%s': %s. Check its driver and libraries, "
               "and the options given for it.",
               tpu_ort.version, device, logged ? logged : cause->message);
  return FALSE;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-provider.h"

#include "formats/onnx/tpu-onnx-shapes.h"
#include "tpu-ort-catalogue.h"
#include "tpu-ort-plugins.h"

#define MAX_UNITS 64

/* Nothing is known of a plug-in that has no row in the catalogue, and most NPUs take no free
 * dimension. */
static const TpuOrtProvider other_plugin = { .needs = "its maker's driver", .fixing = TPU_FIX_ALL };

/* What a device's id stands for. */
typedef struct {
  const TpuOrtProvider *provider;
  const TpuOrtPlugin *plugin; /* (nullable): has the provider, in place of the library */
  const gchar *prefix, *unit;
} Target;

static gboolean
is_in_library (const TpuOrtProvider *provider)
{
  return provider->library_name &&
         g_strv_contains ((const gchar *const *) tpu_ort.providers, provider->library_name);
}

/* Returns: FALSE if no provider, present or not, has ids like @id */
static gboolean
find_target (const gchar *id, Target *target)
{
  const TpuOrtPlugin *plugin = tpu_ort_open (NULL) ? tpu_ort_plugins_find (id) : NULL;

  *target = (Target){ &other_plugin, plugin, plugin ? plugin->prefix : NULL, NULL };
  for (guint i = 0; i < TPU_ORT_N_PROVIDERS; i++) {
    /* A plug-in's units have numbers. */
    if (g_str_has_prefix (id, tpu_ort_providers[i].prefix) &&
        !(plugin && tpu_ort_providers[i].named_unit))
      *target = (Target){ &tpu_ort_providers[i], plugin, tpu_ort_providers[i].prefix, NULL };
  }
  if (target->prefix)
    target->unit = id + strlen (target->prefix);
  return target->prefix != NULL;
}

/* Asking a provider would start its driver. Units count from 0, whichever nodes are visible. */
static guint
count_units (const TpuOrtProvider *provider)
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

static guint
count_plugin_units (const Target *target)
{
  guint count = target->plugin->devices->len;

  return target->provider == &other_plugin ? count : MIN (count, count_units (target->provider));
}

static void
list_units (const gchar *prefix, TpuDeviceFunc func, gpointer user_data)
{
  Target target;

  if (!find_target (prefix, &target) || !(target.plugin || is_in_library (target.provider)))
    return;

  const TpuOrtProvider *provider = target.provider;
  guint count = target.plugin ? count_plugin_units (&target) : count_units (provider);
  g_autoptr (GString) version = g_string_new ("ONNX Runtime ");

  g_string_append (version, tpu_ort.version);
  if (target.plugin)
    g_string_append (version, " with a plug-in");
  if (provider->remark)
    g_string_append_printf (version, "; %s", provider->remark);

  for (guint unit = 0; unit < count; unit++) {
    g_autofree gchar *id = provider->named_unit ? g_strconcat (prefix, provider->named_unit, NULL)
                                                : g_strdup_printf ("%s%u", prefix, unit);
    const gchar *kind =
        provider->kind ? provider->kind : tpu_ort_plugin_get_kind (target.plugin, unit);

    func (&(TpuDeviceInfo){ id, kind, version->str,
                            .flags = g_str_equal (kind, "cpu") ? TPU_DEVICE_SHARES_CPU : 0 },
          user_data);
  }
}

gboolean
tpu_ort_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  if (!tpu_ort_open (error))
    return FALSE;

  g_autofree gchar *version = g_strconcat ("ONNX Runtime ", tpu_ort.version, NULL);
  const GPtrArray *plugins = tpu_ort_plugins_list ();

  func (&(TpuDeviceInfo){ "cpu", "cpu", version, .flags = TPU_DEVICE_SHARES_CPU }, user_data);
  for (guint i = 0; i < TPU_ORT_N_PROVIDERS; i++) {
    if (!tpu_ort_plugins_find (tpu_ort_providers[i].prefix))
      list_units (tpu_ort_providers[i].prefix, func, user_data);
  }
  for (guint i = 0; i < plugins->len; i++)
    list_units (((const TpuOrtPlugin *) plugins->pdata[i])->prefix, func, user_data);
  return TRUE;
}

static gboolean
check_plugin (const Target *target, const gchar *id, guint unit, GError **error)
{
  const TpuOrtPlugin *plugin = target->plugin;

  if (plugin->problem)
    g_set_error (
        error, TPU_ERROR, TPU_ERROR_DEVICE,
        "The device '%s' needs the plug-in '%s', which cannot be used: %s. Check that path "
        "in " TPU_ORT_PLUGINS_VARIABLE ", and install its maker's package and driver.",
        id, plugin->path, plugin->problem);
  else if (unit >= count_plugin_units (target))
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The plug-in '%s' has no device '%s'. Check that its driver is installed.",
                 plugin->path, id);
  else
    return TRUE;
  return FALSE;
}

/* Whether @id names a unit of the provider, and that provider is there. @unit gets its number. */
static gboolean
check_device (const Target *target, const gchar *id, guint64 *unit, GError **error)
{
  const TpuOrtProvider *provider = target->provider;

  if (!tpu_ort_open (error))
    return FALSE;

  *unit = 0;
  if (provider->named_unit
          ? *target->unit == '\0'
          : !g_ascii_string_to_unsigned (target->unit, 10, 0, MAX_UNITS - 1, unit, NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' does not name a unit of the device. Write it like '%s%s'.", id,
                 target->prefix, provider->named_unit ? provider->named_unit : "0");
    return FALSE;
  }
  if (target->plugin)
    return check_plugin (target, id, *unit, error);

  if (!is_in_library (provider)) {
    g_autofree gchar *present = g_strjoinv (", ", tpu_ort.providers);
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The device '%s' needs %s, but this ONNX Runtime %s has only %s. %s; or use "
                 "device=cpu.",
                 id, provider->library_name, tpu_ort.version, present, provider->cure);
    return FALSE;
  }
  return TRUE;
}

static gboolean
check_plugins (GError **error)
{
  const GPtrArray *plugins = tpu_ort_open (NULL) ? tpu_ort_plugins_list () : NULL;

  for (guint i = 0; plugins && i < plugins->len; i++) {
    const TpuOrtPlugin *plugin = plugins->pdata[i];
    g_autofree gchar *id = g_strconcat (plugin->prefix, "0", NULL);

    if (!check_plugin (&(Target){ &other_plugin, .plugin = plugin }, id, 0, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_ort_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  Target target;
  guint64 unit;

  if (!id)
    return check_plugins (error);
  if (!find_target (id, &target))
    return TRUE;
  if (!check_device (&target, id, &unit, error))
    return FALSE;
  func (&(TpuDeviceInfo){ id, "accelerator", .version = "" }, user_data);
  return TRUE;
}

TpuFixing
tpu_ort_get_fixing (GBytes *model, const gchar *device)
{
  Target target;

  if (!find_target (device, &target))
    return TPU_FIX_NOTHING;

  g_autoptr (GArray) inputs = tpu_onnx_shapes_list_free (model);

  if (inputs->len == 0)
    return TPU_FIX_NOTHING;
  /* Of OpenVINO's devices, only the NPU is compiled anew for each batch size. */
  return strstr (target.unit, "NPU") ? TPU_FIX_ALL : target.provider->fixing;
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

static gboolean
add_implied_options (const Target *target, const TpuLoadSettings *settings, const gchar *precision,
                     GHashTable *table, GError **error)
{
  const TpuOrtProvider *provider = target->provider;
  const gchar *device = settings->device;
  g_autofree gchar *threads = g_strdup_printf ("%u", settings->threads);
  gboolean half = g_strcmp0 (precision, "fp16") == 0;

  if (precision && !provider->precision_key) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The device '%s' has its own option for precision, if any. Leave out "
                 "precision=%s, and see its maker's manual.",
                 device, precision);
    return FALSE;
  }
  if (half && !provider->fp16) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The device '%s' runs a model in the precision of its file. Leave out "
                 "precision=fp16, and export the model in float16 instead.",
                 device);
    return FALSE;
  }
  if (provider->unit_key && g_hash_table_contains (table, provider->unit_key)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The option '%s' follows from the device's id, '%s'. Set it there.",
                 provider->unit_key, device);
    return FALSE;
  }

  tpu_ort_add_default (table, provider->unit_key, target->unit);
  tpu_ort_add_default (table, provider->threads_key, threads);
  if (precision)
    tpu_ort_add_default (table, provider->precision_key, half ? provider->fp16 : provider->fp32);
  if (provider->complete)
    provider->complete (settings, table);
  return TRUE;
}

gboolean
tpu_ort_provider_needs_cpu (const gchar *device)
{
  Target target;

  return find_target (device, &target) && target.provider->leaves_shapes_to_cpu;
}

void
tpu_ort_provider_explain (const gchar *device, const gchar *cause, GError **error)
{
  Target target;

  find_target (device, &target);
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "ONNX Runtime %s cannot open the device '%s': %s. Check the options given for "
               "it, and install %s.",
               tpu_ort.version, device, cause, target.provider->needs);
}

gboolean
tpu_ort_provider_append (OrtSessionOptions *options, const TpuLoadSettings *settings,
                         const gchar *precision, GHashTable *provider_options, GError **error)
{
  const gchar *device = settings->device;
  g_autoptr (GError) cause = NULL;
  Target target;
  guint64 unit;
  guint count;

  if (!find_target (device, &target)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "ONNX models do not run on '%s'. Use device=cpu, or a model made for that device.",
                 device);
    return FALSE;
  }
  if (!check_device (&target, device, &unit, error) ||
      !add_implied_options (&target, settings, precision, provider_options, error))
    return FALSE;
  if (target.provider->remark && !settings->sibling)
    g_message ("'%s' runs on '%s', where %s.", settings->name, device, target.provider->remark);

  g_autofree const gchar **keys =
      (const gchar **) g_hash_table_get_keys_as_array (provider_options, &count);
  g_autofree const gchar **values = g_new (const gchar *, count);

  for (guint i = 0; i < count; i++)
    values[i] = g_hash_table_lookup (provider_options, keys[i]);

  /* A provider logs why it failed, and returns only "Failed to load shared library". */
  g_free (tpu_ort_take_logged_error ());
  const OrtEpDevice *chosen = target.plugin ? target.plugin->devices->pdata[unit] : NULL;
  OrtStatus *status =
      chosen ? tpu_ort.SessionOptionsAppendExecutionProvider_V2 (options, tpu_ort.env, &chosen, 1,
                                                                 keys, values, count)
             : target.provider->append (options, &(TpuOrtPairs){ keys, values, count });
  if (tpu_ort_check (status, &cause))
    return TRUE;

  g_autofree gchar *logged = tpu_ort_take_logged_error ();

  tpu_ort_provider_explain (device, logged ? logged : cause->message, error);
  return FALSE;
}

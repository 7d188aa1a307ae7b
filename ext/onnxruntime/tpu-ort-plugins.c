/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-plugins.h"

/* Returns: (transfer full): "qnn" for "/opt/libonnxruntime_providers_qnn.so.2" */
static gchar *
make_name (const gchar *path)
{
  g_autoptr (GRegex) around =
      g_regex_new ("^lib(onnxruntime_providers_)?|\\.so.*", G_REGEX_RAW, 0, NULL);
  g_autofree gchar *file = g_path_get_basename (path);
  g_autofree gchar *name = g_regex_replace_literal (around, file, -1, 0, "", 0, NULL);

  return g_strcanon (g_ascii_strdown (name, -1), G_CSET_a_2_z G_CSET_DIGITS "-", '_');
}

static guint
get_type (const OrtEpDevice *device)
{
  return tpu_ort.HardwareDevice_Type (tpu_ort.EpDevice_Device (device));
}

/* A provider chooses its own name, so its devices are known as those that come with it. */
static gboolean
register_library (TpuOrtPlugin *plugin, const gchar *name, GError **error)
{
  static const guint order[] = { TPU_OrtHardwareDeviceType_NPU, TPU_OrtHardwareDeviceType_GPU,
                                 TPU_OrtHardwareDeviceType_CPU };
  g_autoptr (GHashTable) known = g_hash_table_new (NULL, NULL);
  const OrtEpDevice *const *devices;
  size_t count;

  if (!tpu_ort_check (tpu_ort.GetEpDevices (tpu_ort.env, &devices, &count), error))
    return FALSE;
  for (size_t i = 0; i < count; i++)
    g_hash_table_add (known, (gpointer) devices[i]);

  if (!tpu_ort_check (tpu_ort.RegisterExecutionProviderLibrary (tpu_ort.env, name, plugin->path),
                      error) ||
      !tpu_ort_check (tpu_ort.GetEpDevices (tpu_ort.env, &devices, &count), error))
    return FALSE;
  for (guint rank = 0; rank < G_N_ELEMENTS (order); rank++) {
    for (size_t i = 0; i < count; i++) {
      if (get_type (devices[i]) == order[rank] && !g_hash_table_contains (known, devices[i]))
        g_ptr_array_add (plugin->devices, (gpointer) devices[i]);
    }
  }
  return TRUE;
}

static TpuOrtPlugin *
plugin_new (const gchar *path)
{
  TpuOrtPlugin *plugin = g_new0 (TpuOrtPlugin, 1);
  g_autofree gchar *name = make_name (path);
  g_autoptr (GError) cause = NULL;

  /* The library would look for a relative path in its own folder. */
  plugin->path = g_canonicalize_filename (path, NULL);
  plugin->prefix = g_strconcat (name, ":", NULL);
  plugin->devices = g_ptr_array_new ();

  if (!tpu_ort.RegisterExecutionProviderLibrary)
    plugin->problem = g_strdup_printf ("ONNX Runtime %s takes no plug-ins, which came with 1.%d",
                                       tpu_ort.version, TPU_ORT_PLUGIN_API_VERSION);
  else if (!register_library (plugin, name, &cause))
    plugin->problem = g_strdup (cause ? cause->message : "no reason given");
  else if (plugin->devices->len == 0)
    plugin->problem = g_strdup ("it finds no device that it can use");

  if (plugin->problem)
    g_message ("The plug-in '%s' in " TPU_ORT_PLUGINS_VARIABLE " cannot be used: %s.", plugin->path,
               plugin->problem);
  return plugin;
}

const GPtrArray *
tpu_ort_plugins_list (void)
{
  static GMutex lock;
  static GPtrArray *plugins;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!plugins) {
    const gchar *list = g_getenv (TPU_ORT_PLUGINS_VARIABLE);
    g_auto (GStrv) paths = g_strsplit (list ? list : "", G_SEARCHPATH_SEPARATOR_S, 0);

    plugins = g_ptr_array_new ();
    for (gchar **path = paths; *path; path++) {
      if (**path)
        g_ptr_array_add (plugins, plugin_new (*path));
    }
  }
  return plugins;
}

const TpuOrtPlugin *
tpu_ort_plugins_find (const gchar *id)
{
  const GPtrArray *plugins = tpu_ort_plugins_list ();

  for (guint i = 0; i < plugins->len; i++) {
    const TpuOrtPlugin *plugin = plugins->pdata[i];

    if (g_str_has_prefix (id, plugin->prefix))
      return plugin;
  }
  return NULL;
}

const gchar *
tpu_ort_plugin_get_kind (const TpuOrtPlugin *plugin, guint unit)
{
  guint type = get_type (plugin->devices->pdata[unit]);

  if (type == TPU_OrtHardwareDeviceType_NPU)
    return "npu";
  return type == TPU_OrtHardwareDeviceType_GPU ? "gpu" : "cpu";
}

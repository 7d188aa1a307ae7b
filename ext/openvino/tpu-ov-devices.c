/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ov-devices.h"

#include "tpu-ov-api.h"

#define PREFIX "openvino:"

const gchar *
tpu_ov_get_device_name (const gchar *id)
{
  return g_str_has_prefix (id, PREFIX) ? id + strlen (PREFIX) : "CPU";
}

gboolean
tpu_ov_device_is_cpu (const gchar *id)
{
  return g_str_equal (tpu_ov_get_device_name (id), "CPU");
}

gboolean
tpu_ov_cpu_has_bf16 (void)
{
  OvCore *core = tpu_ov_get_core (NULL);
  g_autofree gchar *abilities = NULL;
  gchar *text;

  if (!core ||
      !tpu_ov_check (tpu_ov.core_get_property (core, "CPU", "OPTIMIZATION_CAPABILITIES", &text),
                     NULL))
    return FALSE;
  abilities = tpu_ov_take_string (text);
  return strstr (abilities, "BF16") != NULL;
}

gboolean
tpu_ov_cpu_has_int8 (void)
{
#ifdef __x86_64__
  return __builtin_cpu_supports ("avx512vnni");
#else
  return TRUE;
#endif
}

static void
report (const gchar *name, TpuDeviceFunc func, gpointer user_data)
{
  g_autofree gchar *id = g_strconcat (PREFIX, name, NULL);
  g_autofree gchar *kind = g_ascii_strdown (name, (gssize) strcspn (name, "."));

  func (&(TpuDeviceInfo){ id, kind, tpu_ov.version,
                          .flags = tpu_ov_device_is_cpu (id) ? TPU_DEVICE_SHARES_CPU : 0 },
        user_data);
}

gboolean
tpu_ov_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  if (!tpu_ov_open (error))
    return FALSE;
  func (&(TpuDeviceInfo){ "cpu", "cpu", tpu_ov.version, .flags = TPU_DEVICE_SHARES_CPU },
        user_data);
  return TRUE;
}

/* Loads every device's plug-in and driver. Returns: (transfer full) (nullable) */
static GStrv
list_names (GError **error)
{
  OvCore *core = tpu_ov_get_core (error);
  OvDevices devices;
  GStrv names;

  if (!core || !tpu_ov_check (tpu_ov.core_get_available_devices (core, &devices), error))
    return NULL;
  names = g_new0 (gchar *, devices.count + 1);
  for (gsize i = 0; i < devices.count; i++)
    names[i] = g_strdup (devices.names[i]);
  tpu_ov.available_devices_free (&devices);
  return names;
}

void
tpu_ov_list_costly_devices (TpuDeviceFunc func, gpointer user_data)
{
  g_auto (GStrv) names = list_names (NULL);

  for (gchar **name = names; name && *name; name++)
    report (*name, func, user_data);
}

/* The library calls a device "GPU" if it is alone, and else "GPU.0"; both names mean the first. */
static gboolean
names_same_device (const gchar *a, const gchar *b)
{
  gsize length = strlen (a) - (g_str_has_suffix (a, ".0") ? 2 : 0);

  return strncmp (a, b, length) == 0 && (b[length] == '\0' || g_str_equal (b + length, ".0"));
}

gboolean
tpu_ov_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  g_autofree gchar *wanted = NULL, *known = NULL;
  g_auto (GStrv) names = NULL;

  if (!id || g_ascii_strncasecmp (id, PREFIX, strlen (PREFIX)) != 0)
    return TRUE;
  if (!tpu_ov_open (error))
    return FALSE;
  wanted = g_ascii_strup (id + strlen (PREFIX), -1);
  names = g_str_equal (wanted, "CPU") ? g_strsplit (wanted, " ", 0) : list_names (error);
  if (!names)
    return FALSE;
  for (gchar **name = names; *name; name++) {
    if (names_same_device (wanted, *name)) {
      report (wanted, func, user_data);
      return TRUE;
    }
  }
  known = g_strjoinv (", ", names);
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "There is no device '%s': OpenVINO finds only %s. Write it like 'openvino:CPU'. An "
               "Intel GPU needs the package intel-opencl-icd, an NPU its Level Zero driver, and "
               "both need the group 'render'.",
               id, known);
  return FALSE;
}

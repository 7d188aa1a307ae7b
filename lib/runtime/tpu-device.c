/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-modules.h"
#include "tpu-private.h"

#include <string.h>

G_LOCK_DEFINE_STATIC (devices);
static GHashTable *devices;

/* With the lock of the devices held. */
static TpuScheduler *
get_scheduler (TpuDeviceFlags flags)
{
  static TpuScheduler cpu;
  TpuScheduler *own;

  if (flags & TPU_DEVICE_SHARES_CPU) {
    if (cpu.capacity == 0)
      cpu.capacity = tpu_cpu_count_cores ();
    return &cpu;
  }
  own = g_new0 (TpuScheduler, 1);
  own->capacity = 1;
  return own;
}

/* With the lock of the devices held. */
static TpuDevice *
get_device (const TpuDeviceInfo *info)
{
  TpuDevice *device;

  if (!devices)
    devices = g_hash_table_new (g_str_hash, g_str_equal);
  if ((device = g_hash_table_lookup (devices, info->id)))
    return device;
  device = g_new (TpuDevice, 1);
  *device = (TpuDevice){
    .id = g_intern_string (info->id),
    .kind = g_intern_string (info->kind),
    .version = g_intern_static_string (""),
    .flags = info->flags,
    .max_instances = info->max_instances,
    .scheduler = get_scheduler (info->flags),
  };
  g_hash_table_insert (devices, (gpointer) device->id, device);
  return device;
}

void
tpu_device_collect (const TpuDeviceInfo *info, gpointer list)
{
  TpuDevice *device;

  G_LOCK (devices);
  device = get_device (info);
  /* Several back ends may drive one device: its version names them all. */
  if (!strstr (device->version, info->version)) {
    g_autofree gchar *all =
        g_strconcat (device->version, *device->version ? ", " : "", info->version, NULL);

    device->version = g_intern_string (all);
  }
  G_UNLOCK (devices);
  if (!g_ptr_array_find (list, device, NULL))
    g_ptr_array_add (list, device);
}

static void
ignore_device (const TpuDeviceInfo *info, gpointer user_data)
{
}

static GPtrArray *
list_without_costly (GPtrArray *problems)
{
  const GPtrArray *backends = tpu_modules_list ();
  GPtrArray *list = g_ptr_array_new ();

  tpu_device_collect (&(TpuDeviceInfo){ TPU_DEVICE_CPU, "cpu", "", .flags = TPU_DEVICE_SHARES_CPU },
                      list);
  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];
    g_autoptr (GError) error = NULL;

    if (backend->list_devices && backend->list_devices (tpu_device_collect, list, &error) &&
        problems && backend->find_devices)
      backend->find_devices (NULL, ignore_device, NULL, &error);
    if (error && problems)
      g_ptr_array_add (problems, g_strdup_printf ("%s: %s", backend->name, error->message));
  }
  return list;
}

GPtrArray *
tpu_device_list (GPtrArray *problems)
{
  const GPtrArray *backends = tpu_modules_list ();
  GPtrArray *list = list_without_costly (problems);

  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];

    if (backend->list_costly_devices)
      backend->list_costly_devices (tpu_device_collect, list);
  }
  return list;
}

TpuDevice *
tpu_devices_find (const GPtrArray *list, const gchar *id)
{
  for (guint i = 0; i < list->len; i++) {
    if (g_ascii_strcasecmp (tpu_device_get_id (list->pdata[i]), id) == 0)
      return list->pdata[i];
  }
  return NULL;
}

gchar *
tpu_devices_to_string (const GPtrArray *list)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < list->len; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", tpu_device_get_id (list->pdata[i]));
  return g_string_free (text, FALSE);
}

/* Returns: (nullable): NULL without an error if @backend knows nothing of @id. A device that may
 * vanish is listed whenever it is there, so it is not found here. */
static TpuDevice *
find_unlisted (const TpuBackend *backend, const gchar *id, GError **error)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new ();
  TpuDevice *device;

  if (!backend->find_devices || !backend->find_devices (id, tpu_device_collect, found, error))
    return NULL;
  device = tpu_devices_find (found, id);
  return device && !(device->flags & TPU_DEVICE_MAY_VANISH) ? device : NULL;
}

TpuDevice *
tpu_device_open (const gchar *id, GError **error)
{
  g_autoptr (GPtrArray) list = list_without_costly (NULL);
  const GPtrArray *backends = tpu_modules_list ();
  TpuDevice *device = g_str_equal (id, "any") ? list->pdata[0] : tpu_devices_find (list, id);
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *ids = tpu_devices_to_string (list);

  /* Several back ends may know the id. The last has the lowest rank, and is the one made for it. */
  for (guint i = 0; i < backends->len && !device; i++) {
    GError *own = NULL;

    device = find_unlisted (backends->pdata[i], id, &own);
    if (own || device) {
      g_clear_error (&cause);
      cause = own;
    }
  }
  if (cause)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE, "%s The devices here are: %s.", cause->message,
                 ids);
  else if (!device)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "There is no device '%s'. Set device= to one of: %s.", id, ids);
  return device;
}

gboolean
tpu_device_shares_cpu (TpuDevice *device)
{
  return (device->flags & TPU_DEVICE_SHARES_CPU) != 0;
}

const gchar *
tpu_device_get_id (TpuDevice *device)
{
  return device->id;
}

const gchar *
tpu_device_get_kind (TpuDevice *device)
{
  return device->kind;
}

const gchar *
tpu_device_get_version (TpuDevice *device)
{
  const gchar *version;

  G_LOCK (devices);
  version = device->version;
  G_UNLOCK (devices);
  return version;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-modules.h"
#include "tpu-private.h"

#include <string.h>

G_LOCK_DEFINE_STATIC (devices);
static GHashTable *devices;

static TpuDevice *
device_get (const gchar *id, const gchar *kind)
{
  TpuDevice *device;

  G_LOCK (devices);
  if (!devices)
    devices = g_hash_table_new (g_str_hash, g_str_equal);
  device = g_hash_table_lookup (devices, id);
  if (!device) {
    device = g_new0 (TpuDevice, 1);
    device->id = g_intern_string (id);
    device->kind = g_intern_string (kind);
    device->version = g_intern_static_string ("");
    device->is_cpu = g_str_equal (id, TPU_DEVICE_CPU);
    device->is_remote = g_str_equal (kind, TPU_DEVICE_KIND_SERVER);
    device->capacity = device->is_cpu ? tpu_cpu_count_cores () : 1;
    g_hash_table_insert (devices, (gpointer) device->id, device);
  }
  G_UNLOCK (devices);
  return device;
}

/* Several back ends may drive one device: its version names them all. */
static void
add_listed (const gchar *id, const gchar *kind, const gchar *version, gpointer user_data)
{
  TpuDevice *device = device_get (id, kind);

  G_LOCK (devices);
  if (!strstr (device->version, version)) {
    g_autofree gchar *all =
        g_strconcat (device->version, *device->version ? ", " : "", version, NULL);

    device->version = g_intern_string (all);
  }
  G_UNLOCK (devices);
  if (!g_ptr_array_find (user_data, device, NULL))
    g_ptr_array_add (user_data, device);
}

GPtrArray *
tpu_device_list (GPtrArray *problems)
{
  const GPtrArray *backends = tpu_modules_list ();
  GPtrArray *list = g_ptr_array_new ();

  g_ptr_array_add (list, device_get (TPU_DEVICE_CPU, "cpu"));
  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];
    g_autoptr (GError) error = NULL;

    if (!backend->list_devices (add_listed, list, &error) && problems)
      g_ptr_array_add (problems, g_strdup_printf ("%s: %s", backend->name, error->message));
  }
  return list;
}

static TpuDevice *
find_listed (const GPtrArray *list, const gchar *id)
{
  for (guint i = 0; i < list->len; i++) {
    if (g_ascii_strcasecmp (tpu_device_get_id (list->pdata[i]), id) == 0)
      return list->pdata[i];
  }
  return NULL;
}

/* Returns: (nullable): NULL without an error if @backend knows nothing of @id */
static TpuDevice *
find_unlisted (const TpuBackend *backend, const gchar *id, GError **error)
{
  return backend->has_device && backend->has_device (id, error) ? device_get (id, "accelerator")
                                                                : NULL;
}

static gchar *
join_ids (const GPtrArray *list)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < list->len; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", tpu_device_get_id (list->pdata[i]));
  return g_string_free (text, FALSE);
}

TpuDevice *
tpu_device_open (const gchar *id, GError **error)
{
  g_autoptr (GPtrArray) list = tpu_device_list (NULL);
  const GPtrArray *backends = tpu_modules_list ();
  TpuDevice *device = g_str_equal (id, "any") ? list->pdata[0] : find_listed (list, id);
  g_autoptr (GError) cause = NULL;
  g_autofree gchar *ids = join_ids (list);

  for (guint i = 0; i < backends->len && !device && !cause; i++)
    device = find_unlisted (backends->pdata[i], id, &cause);
  if (cause)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE, "%s The devices here are: %s.", cause->message,
                 ids);
  else if (!device)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "There is no device '%s'. Set device= to one of: %s.", id, ids);
  return device;
}

/* Returns: (nullable): the back end of the accelerators that @id names: all of them, or one */
static const TpuBackend *
find_accelerator (const gchar *id)
{
  const GPtrArray *backends = tpu_modules_list ();

  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];
    gsize length = strlen (backend->name);

    if (backend->accelerator && g_ascii_strncasecmp (id, backend->name, length) == 0 &&
        (id[length] == ':' || id[length] == '\0'))
      return backend;
  }
  return NULL;
}

/* An accelerator need not be there yet. */
static TpuDevice *
open_accelerator (const TpuBackend *backend, const TpuBackend *owner, const gchar *id,
                  const gchar *name, GError **error)
{
  g_autofree gchar *lower = g_ascii_strdown (id, -1);

  if (owner == backend)
    return device_get (lower, backend->name);
  if (owner)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' is not compiled for %s, so it cannot run on '%s'. It needs compiling with "
                 "%s, as a quantised TFLite model; or set device=cpu.",
                 name, owner->accelerator->title, id, owner->accelerator->compiler);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' is compiled for %s, and cannot run on '%s'. Set device=auto, or use the "
                 "uncompiled file.",
                 name, backend->accelerator->title, id);
  return NULL;
}

static TpuDevice *
open_for_backend (const TpuBackend *backend, const GPtrArray *listed, const gchar *id,
                  const gchar *name, GError **error)
{
  TpuDevice *device = find_listed (listed, id);
  const TpuBackend *owner = find_accelerator (id);
  g_autofree gchar *ids = NULL;

  if (!device && (owner || backend->accelerator))
    return open_accelerator (backend, owner, id, name, error);
  if (device || (device = find_unlisted (backend, id, NULL)))
    return device;
  if (!tpu_device_open (id, error))
    return NULL;
  ids = join_ids (listed);
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "The %s model '%s' cannot run on '%s'. Convert it for that device, or set device= "
               "to one of: %s.",
               backend->format, name, id, ids);
  return NULL;
}

static gboolean
is_any (const gchar *id)
{
  return *id == '\0' || g_ascii_strcasecmp (id, "auto") == 0 || g_ascii_strcasecmp (id, "any") == 0;
}

static GPtrArray *
choose_servers (const TpuBackend *backend, GBytes *model, GStrv ids, GError **error)
{
  g_autoptr (GPtrArray) servers = g_ptr_array_new ();

  if (!backend->remote->list_servers (model, add_listed, servers, error))
    return NULL;
  for (gchar **id = ids; *id; id++) {
    if (!is_any (*id)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                   "A model on a server cannot run on '%s'. Set device=auto, and name the servers "
                   "in model=, with commas between.",
                   *id);
      return NULL;
    }
  }
  return g_steal_pointer (&servers);
}

GPtrArray *
tpu_device_choose (const TpuBackend *backend, GBytes *model, const gchar *ids, const gchar *name,
                   GError **error)
{
  g_autoptr (GPtrArray) listed = g_ptr_array_new ();
  g_autoptr (GPtrArray) chosen = g_ptr_array_new ();
  g_auto (GStrv) words = g_strsplit_set (ids ? ids : "", ", ", 0);
  TpuDevice *device;

  if (backend->remote)
    return choose_servers (backend, model, words, error);
  if (!backend->list_devices (add_listed, listed, error)) {
    g_prefix_error (error, "Cannot run the %s model '%s'. ", backend->format, name);
    return NULL;
  }
  for (gchar **id = words; *id; id++) {
    if (is_any (*id) || (backend->accelerator && g_ascii_strcasecmp (*id, backend->name) == 0))
      continue;
    if (!(device = open_for_backend (backend, listed, *id, name, error)))
      return NULL;
    if (!g_ptr_array_find (chosen, device, NULL))
      g_ptr_array_add (chosen, device);
  }

  if (chosen->len == 0 && (device = find_listed (listed, TPU_DEVICE_CPU)))
    g_ptr_array_add (chosen, device);
  if (chosen->len > 0)
    return g_steal_pointer (&chosen);
  if (listed->len == 0 && backend->accelerator) {
    g_autofree gchar *first = g_strconcat (backend->name, ":0", NULL);

    g_ptr_array_add (listed, device_get (first, backend->name));
  }
  if (listed->len > 0)
    return g_steal_pointer (&listed);
  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "No device here runs the %s model '%s'. Attach one, or use the model's CPU version.",
               backend->format, name);
  return NULL;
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

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Resolving has three steps. The source gives the readers: the back ends that know its format or
 * its scheme. `backend` narrows them to one. Then each id in `device` goes to the first reader that
 * has such a device, so one model may run through several back ends. A reader whose library is
 * missing is passed over, and is reported only if no other will do. */

#include "tpu-resolve.h"

#include "tpu-modules.h"
#include "tpu-options.h"
#include "tpu-private.h"

/* A file that starts with an address has its scheme within this many bytes. */
#define LONGEST_SCHEME 64

gboolean
tpu_resolve_is_auto (const gchar *word)
{
  return !word || *word == '\0' || g_ascii_strcasecmp (word, "auto") == 0 ||
         g_ascii_strcasecmp (word, "any") == 0;
}

/* Returns: (transfer full): the names of @backends, or their formats, each once */
static gchar *
join_backends (const GPtrArray *backends, gboolean as_formats)
{
  g_autoptr (GPtrArray) words = g_ptr_array_new ();

  for (guint i = 0; i < backends->len; i++) {
    const TpuBackend *backend = backends->pdata[i];
    const gchar *word = as_formats ? backend->format : backend->name;

    if (!g_ptr_array_find_with_equal_func (words, word, g_str_equal, NULL))
      g_ptr_array_add (words, (gpointer) word);
  }
  g_ptr_array_add (words, NULL);
  return g_strjoinv (", ", (gchar **) words->pdata);
}

static gboolean
holds_an_address (GBytes *bytes)
{
  gsize size;
  const gchar *data = g_bytes_get_data (bytes, &size);
  g_autofree gchar *start = g_strndup (data, MIN (size, LONGEST_SCHEME));

  return tpu_source_is_address (start);
}

static void
explain_no_reader (const TpuSource *source, GError **error)
{
  const GPtrArray *all = tpu_modules_list ();
  const gchar *problems = tpu_modules_get_problems ();
  g_autofree gchar *formats = join_backends (all, TRUE);

  if (source->address)
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "No installed back end reads the address '%s'. For a model on a server, install "
                 "the back end that `gst-tpu devices` says is missing. For a model file, download "
                 "it and set model= to its path.%s",
                 source->name, problems);
  else if (all->len == 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "Cannot run '%s': no back end is installed. Install the one for its format: "
                 "`gst-tpu devices` lists them.%s",
                 source->name, problems);
  else if (holds_an_address (source->bytes))
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' holds a server's URI, and is not a model. Set model= to the URI itself.",
                 source->name);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' is not a model in a format that the installed back ends read (%s). Export "
                 "the model to one of these, install the back end for its format (`gst-tpu "
                 "devices` lists those that are missing; the package is gst-tpu-backend-NAME), or "
                 "download it again if it should be "
                 "one.%s",
                 source->name, formats, problems);
}

static guint
probe (const TpuBackend *backend, const TpuSource *source)
{
  if (source->address)
    return tpu_backend_reads_address (backend, source->address);
  return backend->probe ? backend->probe (source->bytes) : 0;
}

GPtrArray *
tpu_resolve_readers (const TpuSource *source, GError **error)
{
  const GPtrArray *all = tpu_modules_list ();
  g_autoptr (GPtrArray) readers = g_ptr_array_new ();
  guint best = 1;

  for (guint i = 0; i < all->len; i++) {
    guint score = probe (all->pdata[i], source);

    if (score > best) {
      g_ptr_array_set_size (readers, 0);
      best = score;
    }
    if (score == best)
      g_ptr_array_add (readers, all->pdata[i]);
  }
  if (readers->len > 0)
    return g_steal_pointer (&readers);
  explain_no_reader (source, error);
  return NULL;
}

static gboolean
has_name (gconstpointer backend, gconstpointer name)
{
  return g_ascii_strcasecmp (((const TpuBackend *) backend)->name, name) == 0;
}

/* Leaves only the back end called @name in @readers. */
static gboolean
narrow_readers (GPtrArray *readers, const gchar *name, const TpuSource *source, GError **error)
{
  g_autofree gchar *names = join_backends (readers, FALSE);
  guint index;

  if (g_ptr_array_find_with_equal_func (readers, name, has_name, &index)) {
    readers->pdata[0] = readers->pdata[index];
    g_ptr_array_set_size (readers, 1);
    return TRUE;
  }
  if (g_ptr_array_find_with_equal_func ((GPtrArray *) tpu_modules_list (), name, has_name, NULL))
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The back end '%s' cannot read '%s'. Set backend= to one of: auto, %s.", name,
                 source->name, names);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "No back end '%s' is installed. Install it, or for '%s' set backend= to one of: "
                 "auto, %s.%s",
                 name, source->name, names, tpu_modules_get_problems ());
  return FALSE;
}

/* Gives each of @devices to @backend, unless it has a back end already. */
static void
add_targets (GArray *targets, const TpuBackend *backend, const GPtrArray *devices)
{
  for (guint i = 0; i < devices->len; i++) {
    TpuTarget target = { backend, devices->pdata[i] };
    gboolean is_new = TRUE;

    for (guint j = 0; j < targets->len; j++)
      is_new &= g_array_index (targets, TpuTarget, j).device != target.device;
    if (is_new)
      g_array_append_val (targets, target);
  }
}

static gboolean
add_servers (GArray *targets, const TpuBackend *backend, const gchar *address, GStrv ids,
             GError **error)
{
  g_autoptr (GPtrArray) servers = g_ptr_array_new ();

  if (!backend->remote->list_servers (address, tpu_device_collect, servers, error))
    return FALSE;
  for (gchar **id = ids; *id; id++) {
    if (!tpu_resolve_is_auto (*id)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                   "A model on a server cannot run on '%s'. Set device=auto, and name the servers "
                   "in model=, with commas between.",
                   *id);
      return FALSE;
    }
  }
  add_targets (targets, backend, servers);
  return TRUE;
}

/* Returns: (nullable): the first of @listed that shares the CPU */
static TpuDevice *
find_cpu (const GPtrArray *listed)
{
  for (guint i = 0; i < listed->len; i++) {
    if (tpu_device_shares_cpu (listed->pdata[i]))
      return listed->pdata[i];
  }
  return NULL;
}

/* A NULL @id is "auto": the CPU, or else all the devices of a back end that has no CPU.
 * Returns: (transfer container): the devices of @backend that @id stands for, if any */
static GPtrArray *
match_devices (const TpuBackend *backend, GPtrArray *listed, const gchar *id)
{
  TpuDevice *device = id ? tpu_devices_find (listed, id) : find_cpu (listed);
  GPtrArray *found = g_ptr_array_new ();

  if (device)
    g_ptr_array_add (found, device);
  else if (!id && listed->len > 0)
    g_ptr_array_extend (found, listed, NULL, NULL);
  else if (backend->find_devices)
    backend->find_devices (id, tpu_device_collect, found, NULL);
  return found;
}

/* Returns: (nullable): the accelerator that has the device @id, plugged in or not */
static const TpuAccelerator *
find_accelerator (const gchar *id)
{
  const GPtrArray *all = tpu_modules_list ();
  g_autoptr (GPtrArray) found = g_ptr_array_new ();

  for (guint i = 0; i < all->len; i++) {
    const TpuBackend *backend = all->pdata[i];

    if (backend->accelerator && backend->find_devices &&
        backend->find_devices (id, tpu_device_collect, found, NULL) && found->len > 0)
      return backend->accelerator;
  }
  return NULL;
}

/* @reader is the first of those that were tried, and @usable has the devices of them all. */
static void
explain_no_device (const TpuSource *source, const TpuBackend *reader, gboolean is_narrowed,
                   const GPtrArray *usable, const gchar *id, GError **error)
{
  const TpuAccelerator *owner = id ? find_accelerator (id) : NULL;
  g_autofree gchar *ids = tpu_devices_to_string (usable);

  if (!id)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "No device here runs the %s model '%s'. Attach one, or use the model's CPU "
                 "version.",
                 reader->format, source->name);
  else if (owner)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' is not compiled for %s, so it cannot run on '%s'. It needs compiling with "
                 "%s; or set device=cpu.",
                 source->name, owner->title, id, owner->compiler);
  else if (reader->accelerator)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "'%s' is compiled for %s, and cannot run on '%s'. Set device=auto, or use the "
                 "uncompiled file.",
                 source->name, reader->accelerator->title, id);
  else if (!tpu_device_open (id, error))
    return;
  else if (is_narrowed)
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The back end '%s' cannot run '%s' on '%s'. Set backend=auto, or set device= to "
                 "one of: %s.",
                 reader->name, source->name, id, ids);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "The %s model '%s' cannot run on '%s'. Convert it for that device, or set device= "
                 "to one of: %s.",
                 reader->format, source->name, id, ids);
}

/* A model that is compiled for an accelerator also runs through its maker's own library, which the
 * host back end knows as a device that it does not list. */
static gboolean
add_host_devices (GArray *targets, const TpuSource *source, const TpuBackend *reader,
                  const gchar *id)
{
  const TpuBackend *host =
      reader->accelerator ? tpu_resolve_host (reader, source->bytes, source->name, NULL) : NULL;
  g_autoptr (GPtrArray) found = g_ptr_array_new ();

  if (host && host->find_devices && host->find_devices (id, tpu_device_collect, found, NULL))
    add_targets (targets, host, found);
  return found->len > 0;
}

/* Gives the devices that @id (nullable) stands for to the first of @readers that has them. */
static gboolean
add_devices (GArray *targets, const TpuSource *source, const GPtrArray *readers,
             gboolean is_narrowed, const gchar *id, GError **error)
{
  g_autoptr (GPtrArray) usable = g_ptr_array_new ();
  g_autoptr (GError) missing = NULL;

  for (guint i = 0; i < readers->len; i++) {
    const TpuBackend *backend = readers->pdata[i];
    g_autoptr (GPtrArray) listed = g_ptr_array_new (), found = NULL;
    g_autoptr (GError) cause = NULL;

    /* A faster engine must be checked against the file's own runtime, so it cannot take over when
     * that runtime is missing. */
    if (missing && backend->offer && (!id || g_ascii_strcasecmp (id, TPU_DEVICE_CPU) == 0))
      continue;
    if (!backend->list_devices (tpu_device_collect, listed, &cause)) {
      g_info ("'%s' cannot run through %s: %s", source->name, backend->name, cause->message);
      if (!missing)
        g_propagate_prefixed_error (&missing, g_steal_pointer (&cause),
                                    "Cannot run the %s model '%s'. ", backend->format,
                                    source->name);
      continue;
    }
    found = match_devices (backend, listed, id);
    if (found->len > 0) {
      add_targets (targets, backend, found);
      return TRUE;
    }
    g_debug ("%s reads '%s', but has no device '%s'", backend->name, source->name,
             id ? id : "auto");
    for (guint j = 0; j < listed->len; j++) {
      if (!g_ptr_array_find (usable, listed->pdata[j], NULL))
        g_ptr_array_add (usable, listed->pdata[j]);
    }
  }
  if (id && add_host_devices (targets, source, readers->pdata[0], id))
    return TRUE;
  if (missing)
    g_propagate_error (error, g_steal_pointer (&missing));
  else
    explain_no_device (source, readers->pdata[0], is_narrowed, usable, id, error);
  return FALSE;
}

GArray *
tpu_resolve (const TpuSource *source, const gchar *devices, const gchar *backend, GError **error)
{
  g_autoptr (GPtrArray) readers = tpu_resolve_readers (source, error);
  g_autoptr (GArray) targets = g_array_new (FALSE, FALSE, sizeof (TpuTarget));
  g_auto (GStrv) ids = tpu_options_split (devices, ", ");
  g_autofree gchar *name = g_strstrip (g_strdup (backend ? backend : ""));
  gboolean is_narrowed;

  if (!readers)
    return NULL;
  is_narrowed = !tpu_resolve_is_auto (name) && readers->len > 1;
  if (!tpu_resolve_is_auto (name) && !narrow_readers (readers, name, source, error))
    return NULL;

  if (source->address)
    return add_servers (targets, readers->pdata[0], source->address, ids, error)
               ? g_steal_pointer (&targets)
               : NULL;
  for (gchar **id = ids; *id; id++) {
    if (!tpu_resolve_is_auto (*id) &&
        !add_devices (targets, source, readers, is_narrowed, *id, error))
      return NULL;
  }
  if (targets->len == 0 && !add_devices (targets, source, readers, is_narrowed, NULL, error))
    return NULL;
  return g_steal_pointer (&targets);
}

const TpuBackend *
tpu_resolve_host (const TpuBackend *backend, GBytes *model, const gchar *name, GError **error)
{
  const GPtrArray *all = tpu_modules_list ();

  for (guint i = 0; i < all->len; i++) {
    const TpuBackend *host = all->pdata[i];

    if (host->hosts_packages && host->probe (model) > 0)
      return host;
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "'%s' has operators that run on the CPU, and no back end for them is installed. "
               "Install gst-tpu's %s back end.%s",
               name, backend->accelerator->host, tpu_modules_get_problems ());
  return NULL;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-modules.h"

#include "base/tpu-error.h"
#include "tpu-run.h"

#include <dlfcn.h>
#include <string.h>

#define MODULE_PREFIX "libgsttpu-"
#define MODULE_SUFFIX ".so"

/* Written once, while the back ends load. */
static GPtrArray *backends;
static GHashTable *folders; /* a back end's name to the folder of its module */
static GString *problems;   /* a sentence for each module that did not load */
static TpuHost host;

G_LOCK_DEFINE_STATIC (logging);
static GLogFunc log_func;
static GSList *unhandled_domains; /* of the back ends that loaded before there was a log_func */

/* With the logging lock held. Takes @domain. */
static void
handle_domain (gchar *domain)
{
  if (!log_func) {
    unhandled_domains = g_slist_prepend (unhandled_domains, domain);
    return;
  }
  g_log_set_handler (domain, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG, log_func,
                     NULL);
  g_free (domain);
}

void
tpu_modules_set_log_func (GLogFunc func)
{
  G_LOCK (logging);
  if (!log_func) {
    log_func = func;
    handle_domain (g_strdup (G_LOG_DOMAIN));
    g_clear_slist (&unhandled_domains, (GDestroyNotify) handle_domain);
  }
  G_UNLOCK (logging);
}

/* A library looks for its own parts beside the path that it was opened by, so links are followed.
 */
static GModule *
open_resident (const gchar *path)
{
  g_autofree gchar *real = strchr (path, '/') ? realpath (path, NULL) : NULL;
  GModule *module = g_module_open (real ? real : path, G_MODULE_BIND_LOCAL);

  if (module)
    g_module_make_resident (module);
  return module;
}

static GModule *
open_library (const gchar *backend, const gchar *const *names, const gchar *cure, GError **error)
{
  g_autofree gchar *upper = g_ascii_strup (backend, -1);
  g_autofree gchar *variable = g_strdup_printf ("GST_TPU_%s_LIBRARY", upper);
  const gchar *chosen = g_getenv (variable);
  g_autofree gchar *cause = NULL;
  GModule *module;

  if (chosen && *chosen) {
    if (!(module = open_resident (chosen)))
      g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                   "Cannot load '%s', which %s names: %s. Correct or unset it. %s", chosen,
                   variable, g_module_error (), cure);
    return module;
  }

  for (const gchar *const *name = names; *name; name++) {
    g_autofree gchar *beside =
        g_build_filename (g_hash_table_lookup (folders, backend), *name, NULL);

    if ((module = open_resident (g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : *name)))
      return module;
    if (!cause)
      cause = g_strdup (g_module_error ());
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND, "Cannot load %s: %s. %s", names[0], cause,
               cure);
  return NULL;
}

static void
load_module (const gchar *folder, const gchar *file)
{
  g_autofree gchar *path = g_build_filename (folder, file, NULL);
  g_autofree gchar *name = g_strndup (file + strlen (MODULE_PREFIX),
                                      strlen (file) - strlen (MODULE_PREFIX MODULE_SUFFIX));
  const TpuBackend *(*entry) (const TpuHost *);
  const TpuBackend *backend;
  GModule *module;

  if (g_hash_table_contains (folders, name))
    return;
  module = open_resident (path);
  if (!module || !g_module_symbol (module, "tpu_backend_entry", (gpointer *) &entry)) {
    g_string_append_printf (problems, " The back end '%s' did not load: %s.", path,
                            g_module_error ());
    return;
  }
  backend = entry (&host);
  if (backend->abi_version != TPU_BACKEND_ABI) {
    g_string_append_printf (problems, " The back end '%s' is from another release; reinstall it.",
                            path);
    return;
  }

  G_LOCK (logging);
  handle_domain (g_strconcat ("tpu-", name, NULL));
  G_UNLOCK (logging);
  g_hash_table_insert (folders, g_steal_pointer (&name), g_strdup (folder));
  g_ptr_array_add (backends, (gpointer) backend);
}

static void
load_folder (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  const gchar *file;

  while (dir && (file = g_dir_read_name (dir))) {
    if (g_str_has_prefix (file, MODULE_PREFIX) && g_str_has_suffix (file, MODULE_SUFFIX))
      load_module (folder, file);
  }
}

static void
load_beside_library (void)
{
  g_autofree gchar *folder = NULL, *installed = NULL;
  Dl_info library;

  if (!dladdr (&host, &library))
    return;
  folder = g_path_get_dirname (library.dli_fname);
  installed = g_build_filename (folder, TPU_BACKEND_SUBDIR, NULL);
  load_folder (installed);
}

static gint
compare_ranks (gconstpointer a, gconstpointer b)
{
  const TpuBackend *x = *(const TpuBackend *const *) a, *y = *(const TpuBackend *const *) b;

  if (x->rank != y->rank)
    return x->rank > y->rank ? -1 : 1;
  return strcmp (x->name, y->name);
}

const GPtrArray *
tpu_modules_list (void)
{
  static gsize once;

  if (g_once_init_enter (&once)) {
    const gchar *path = g_getenv ("GST_TPU_BACKEND_PATH");
    g_auto (GStrv) extra = g_strsplit (path ? path : "", G_SEARCHPATH_SEPARATOR_S, 0);

    host = (TpuHost){ open_library, tpu_run_get_output, tpu_run_add_event, tpu_run_is_cancelled,
                      tpu_run_package };
    backends = g_ptr_array_new ();
    folders = g_hash_table_new (g_str_hash, g_str_equal);
    problems = g_string_new (NULL);
    for (gchar **folder = extra; *folder; folder++)
      load_folder (*folder);
    load_beside_library ();
    g_ptr_array_sort (backends, compare_ranks);
    g_once_init_leave (&once, 1);
  }
  return backends;
}

const gchar *
tpu_modules_get_problems (void)
{
  tpu_modules_list ();
  return problems->str;
}

gboolean
tpu_backend_reads_address (const TpuBackend *backend, const gchar *text)
{
  for (guint i = 0; backend->remote && backend->remote->schemes[i]; i++) {
    const gchar *scheme = backend->remote->schemes[i];

    if (g_ascii_strncasecmp (text, scheme, strlen (scheme)) == 0 &&
        g_str_has_prefix (text + strlen (scheme), "://"))
      return TRUE;
  }
  return FALSE;
}

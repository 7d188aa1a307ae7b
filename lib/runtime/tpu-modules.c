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

static GLogFunc log_func;

void
tpu_modules_set_log_func (GLogFunc func)
{
  static gsize once;

  if (g_once_init_enter (&once)) {
    log_func = func;
    g_log_set_handler (G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG,
                       func, NULL);
    g_once_init_leave (&once, 1);
  }
}

static GModule *
open_resident (const gchar *path)
{
  GModule *module = g_module_open (path, G_MODULE_BIND_LOCAL);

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
  g_autofree gchar *domain = g_strconcat ("tpu-", name, NULL);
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

  if (log_func)
    g_log_set_handler (domain, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG, log_func,
                       NULL);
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
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(const TpuBackend *const *) a)->name, (*(const TpuBackend *const *) b)->name);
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
    g_ptr_array_sort (backends, compare_names);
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

const TpuBackend *
tpu_modules_find_host (GBytes *model, const gchar *name, GError **error)
{
  const GPtrArray *all = tpu_modules_list ();

  for (guint i = 0; i < all->len; i++) {
    const TpuBackend *backend = all->pdata[i];

    if (backend->hosts_packages && backend->probe (model) > 0)
      return backend;
  }
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "'%s' has operators that run on the CPU, and no back end for them is installed. "
               "Install gst-tpu's litert back end.%s",
               name, problems->str);
  return NULL;
}

static gboolean
is_address (GBytes *model)
{
  gsize size;
  const gchar *text = g_bytes_get_data (model, &size);

  return size > strlen ("kserve") && g_ascii_strncasecmp (text, "kserve", strlen ("kserve")) == 0;
}

const TpuBackend *
tpu_modules_find_for_model (GBytes *model, const gchar *name, GError **error)
{
  const GPtrArray *all = tpu_modules_list ();
  g_autoptr (GString) formats = g_string_new (NULL);
  const TpuBackend *best = NULL;
  guint best_score = 0;

  for (guint i = 0; i < all->len; i++) {
    const TpuBackend *backend = all->pdata[i];
    guint score = backend->probe (model);

    g_string_append_printf (formats, "%s%s", i > 0 ? ", " : "", backend->format);
    if (score > best_score) {
      best = backend;
      best_score = score;
    }
  }
  if (best)
    return best;

  if (is_address (model))
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "No back end for models on servers is installed. Install gst-tpu's kserve back "
                 "end, which needs libcurl.%s",
                 problems->str);
  else if (all->len == 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "Cannot run '%s': no back end is installed. Install gst-tpu's onnxruntime or "
                 "litert back end.%s",
                 name, problems->str);
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' is not a model in a format that the installed back ends read (%s). Export "
                 "the model to one of these, install the back end for its format "
                 "(gst-tpu-backend-onnxruntime or gst-tpu-backend-litert), or download it again if "
                 "it should be one.%s",
                 name, formats->str, problems->str);
  return NULL;
}

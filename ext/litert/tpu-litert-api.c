/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-api.h"

#include <stdlib.h>

#define MOST_ERRORS 2 /* the cause, then the operator; the rest repeats them */

#define CURE "Run scripts/setup, or set GST_TPU_LITERT_LIBRARY to libLiteRt.so 2.2 or later."

/* Functions changed their arguments under the same names until 2.2, which added this symbol. */
#define MARK_OF_2_2 "kLiteRtRuntimeBuiltin"

enum {
  OPTION_LIBRARY_FOLDER = 22,
  OPTION_ACCELERATORS = 24,
  OPTION_LOG_LEVEL = 25,
  VALUE_INTEGER = 2,
  VALUE_TEXT = 8,
  LOG_SILENT = 4,
};

G_STATIC_ASSERT (sizeof (LiteRtTensorType) == 72);
G_STATIC_ASSERT (LITERT_MAX_RANK == TPU_MAX_RANK);

TpuLiteRt tpu_litert;

gboolean
tpu_litert_check (gint status, GError **error)
{
  if (status != LITERT_OK)
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "status %d", status);
  return status == LITERT_OK;
}

/* Logs the lines of @messages. Returns: (transfer full): the first of them, as one clause */
static gchar *
summarise (const gchar *messages)
{
  g_autofree gchar *valid = g_utf8_make_valid (messages, -1);
  g_auto (GStrv) lines = g_strsplit (g_strstrip (valid), "\n", 0);
  GString *summary = g_string_new (NULL);

  for (guint i = 0; lines[i]; i++) {
    g_message ("%s", lines[i]);
    if (i < MOST_ERRORS)
      g_string_append_printf (summary, "%s%s", i > 0 ? "; " : "", lines[i]);
    while (summary->len > 0 && strchr (". ", summary->str[summary->len - 1]))
      g_string_truncate (summary, summary->len - 1);
  }
  return g_string_free (summary, FALSE);
}

gboolean
tpu_litert_check_compiled (LiteRtCompiled *compiled, gint status, GError **error)
{
  g_autofree gchar *summary = NULL;
  char *messages = NULL;

  /* The messages are taken after a success too, or they would pile up. */
  if (tpu_litert.CompiledModelGetErrorMessages (compiled, &messages) == LITERT_OK && *messages)
    summary = summarise (messages);
  free (messages);
  if (status == LITERT_OK || !summary)
    return tpu_litert_check (status, error);
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_FAILED, summary);
  return FALSE;
}

LiteRtBuffer *
tpu_litert_wrap (TpuDataType type, const TpuShape *shape, gconstpointer data, gsize size,
                 GError **error)
{
  static const gint element_types[] = {
    [TPU_TYPE_FLOAT32] = 1, [TPU_TYPE_INT32] = 2,    [TPU_TYPE_UINT8] = 3,
    [TPU_TYPE_INT64] = 4,   [TPU_TYPE_BOOL] = 6,     [TPU_TYPE_INT16] = 7,
    [TPU_TYPE_INT8] = 9,    [TPU_TYPE_FLOAT16] = 10, [TPU_TYPE_FLOAT64] = 11,
    [TPU_TYPE_UINT64] = 13, [TPU_TYPE_UINT32] = 16,  [TPU_TYPE_UINT16] = 17,
  };
  LiteRtTensorType tensor = { element_types[type], tpu_litert_make_layout (shape) };
  LiteRtBuffer *buffer = NULL;

  tpu_litert_check (
      tpu_litert.CreateTensorBufferFromHostMemory (&tensor, (gpointer) data, size, NULL, &buffer),
      error);
  return buffer;
}

gboolean
tpu_litert_get_memory (LiteRtBuffer *buffer, gpointer *data, gsize *size, GError **error)
{
  return tpu_litert_check (tpu_litert.GetTensorBufferHostMemory (buffer, data), error) &&
         tpu_litert_check (tpu_litert.GetTensorBufferPackedSize (buffer, size), error);
}

LiteRtLayout
tpu_litert_make_layout (const TpuShape *shape)
{
  LiteRtLayout layout = { .rank = shape->rank };

  for (guint i = 0; i < shape->rank; i++)
    layout.dims[i] = (gint32) shape->dims[i];
  return layout;
}

gint
tpu_litert_kernel_init (gpointer user_data, gconstpointer options, gsize size)
{
  return LITERT_OK;
}

gint
tpu_litert_kernel_destroy (gpointer user_data)
{
  return LITERT_OK;
}

LiteRtEnvironment *
tpu_litert_create_environment (gint hardware, const gchar *folder, GError **error)
{
  const LiteRtEnvironmentOption options[] = {
    { OPTION_LOG_LEVEL, { VALUE_INTEGER, .integer = LOG_SILENT } },
    { OPTION_ACCELERATORS, { VALUE_INTEGER, .integer = hardware } },
    { OPTION_LIBRARY_FOLDER, { VALUE_TEXT, .text = folder ? folder : "" } },
  };
  LiteRtEnvironment *environment = NULL;

  tpu_litert_check (tpu_litert.CreateEnvironment (G_N_ELEMENTS (options), options, &environment),
                    error);
  return environment;
}

typedef struct {
  const gchar *name;
  gpointer *address;
} Symbol;

/* Returns: (nullable): the name of the first of @symbols that @module lacks */
static const gchar *
bind_symbols (GModule *module, const Symbol *symbols, guint count)
{
  for (guint i = 0; i < count; i++) {
    if (!g_module_symbol (module, symbols[i].name, symbols[i].address))
      return symbols[i].name;
  }
  return NULL;
}

static gboolean
bind_functions (GModule *module, GError **error)
{
  gpointer mark;
#define ENTRY(result, name, parameters) { "LiteRt" #name, (gpointer *) &tpu_litert.name },
  const Symbol needed[] = { { MARK_OF_2_2, &mark }, TPU_LITERT_FUNCTIONS (ENTRY) };
  const Symbol optional[] = { TPU_LITERT_ACCELERATOR_FUNCTIONS (ENTRY) };
#undef ENTRY
  const gchar *missing = bind_symbols (module, needed, G_N_ELEMENTS (needed));

  if (missing) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "'%s' is not LiteRT with the interface of version 2.2: it has no %s. " CURE,
                 g_module_name (module), missing);
    return FALSE;
  }

  /* XNNPACK's definition has one name in 2.2, and another in 2.4. */
  gpointer *xnnpack = (gpointer *) &tpu_litert.xnnpack;

  tpu_litert.has_accelerator_calls =
      !bind_symbols (module, optional, G_N_ELEMENTS (optional)) &&
      (g_module_symbol (module, "LiteRtStaticLinkedAcceleratorCpuDef", xnnpack) ||
       g_module_symbol (module, "LiteRtStaticLinkedAcceleratorXnnpackDef", xnnpack));
  return TRUE;
}

static gboolean
start (GError **error)
{
  static const gchar *const names[] = { "libLiteRt.so", NULL };
  GModule *module = tpu_host->open_library ("litert", names, CURE, error);

  if (!module || !bind_functions (module, error))
    return FALSE;

  tpu_litert.environment = tpu_litert_create_environment (LITERT_HARDWARE_CPU, NULL, error);
  if (!tpu_litert.environment) {
    g_prefix_error (error, "LiteRT in '%s' does not start: ", g_module_name (module));
    return FALSE;
  }
  g_info ("Opened LiteRT from '%s'", g_module_name (module));
  return TRUE;
}

gboolean
tpu_litert_open (GError **error)
{
  static GMutex lock;
  static gboolean started;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!started)
    started = start (error);
  return started;
}

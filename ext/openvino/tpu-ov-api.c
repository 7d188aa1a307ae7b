/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ov-api.h"

#define CURE                                                                                       \
  "Run scripts/setup, install gst-tpu-backend-openvino, or set GST_TPU_OPENVINO_LIBRARY to "       \
  "libopenvino_c.so of OpenVINO 2026.5 or later."

/* Longer than this, the library's reason is a dump of the graph. */
#define LONGEST_REASON 400

TpuOv tpu_ov;

static const guint element_types[] = {
  [TPU_TYPE_BOOL] = 1,   [TPU_TYPE_FLOAT16] = 3, [TPU_TYPE_FLOAT32] = 4, [TPU_TYPE_FLOAT64] = 5,
  [TPU_TYPE_INT8] = 7,   [TPU_TYPE_INT16] = 8,   [TPU_TYPE_INT32] = 9,   [TPU_TYPE_INT64] = 10,
  [TPU_TYPE_UINT8] = 16, [TPU_TYPE_UINT16] = 17, [TPU_TYPE_UINT32] = 18, [TPU_TYPE_UINT64] = 19,
};

gboolean
tpu_ov_read_type (guint theirs, TpuDataType *type)
{
  for (guint i = 0; i < G_N_ELEMENTS (element_types); i++) {
    if (element_types[i] == theirs) {
      *type = i;
      return TRUE;
    }
  }
  return FALSE;
}

OvTensor *
tpu_ov_wrap (TpuDataType type, const TpuShape *shape, gconstpointer data, GError **error)
{
  OvTensor *tensor = NULL;

  tpu_ov_check (tpu_ov.tensor_create_from_host_ptr (
                    element_types[type], (OvShape){ shape->rank, (gint64 *) shape->dims },
                    (gpointer) data, &tensor),
                error);
  return tensor;
}

gchar *
tpu_ov_take_string (gchar *text)
{
  gchar *valid = g_utf8_make_valid (text ? text : "", -1);

  tpu_ov.free (text);
  return valid;
}

gboolean
tpu_ov_check (gint status, GError **error)
{
  if (status == 0)
    return TRUE;

  /* The message is a stack of places in the library's source, with the reason among them. */
  g_autofree gchar *message = tpu_ov_take_string (tpu_ov.get_last_err_msg ());
  g_autoptr (GRegex) places =
      g_regex_new ("((Exception from|Check '.*' failed at) \\S+:\\d+:?|\\s)+", 0, 0, NULL);
  g_autofree gchar *reason = g_regex_replace_literal (places, message, -1, 0, " ", 0, NULL);
  gchar *end = g_utf8_offset_to_pointer (
      reason, MIN (g_utf8_strlen (g_strstrip (reason), -1), LONGEST_REASON));

  g_info ("%s", message);
  while (end > reason && strchr (". ", end[-1]))
    end--;
  *end = '\0';
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_FAILED, *reason ? reason : "no reason given");
  return FALSE;
}

#define SYMBOL(result, name, ...) { "ov_" #name, G_STRUCT_OFFSET (TpuOv, name) },

static gboolean
load_library (GError **error)
{
  static const gchar *const names[] = { "openvino/libopenvino_c.so.2651", "libopenvino_c.so",
                                        NULL };
  static const struct {
    const gchar *name;
    gsize offset;
  } symbols[] = { TPU_OV_FUNCTIONS (SYMBOL) };
  GModule *module = tpu_host->open_library ("openvino", names, CURE, error);
  g_autofree gchar *title = NULL;
  OvVersion version;

  if (!module)
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (symbols); i++) {
    if (!g_module_symbol (module, symbols[i].name,
                          G_STRUCT_MEMBER_P (&tpu_ov, symbols[i].offset))) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                   "'%s' is not OpenVINO's C library, or is too old: it lacks %s(). " CURE,
                   g_module_name (module), symbols[i].name);
      return FALSE;
    }
  }
  if (!tpu_ov_check (tpu_ov.get_openvino_version (&version), error))
    return FALSE;
  title = g_strdup_printf ("OpenVINO %.*s", (gint) strcspn (version.build, "-"), version.build);
  tpu_ov.version = g_intern_string (title);
  tpu_ov.version_free (&version);
  return TRUE;
}

gboolean
tpu_ov_open (GError **error)
{
  static GMutex lock;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return tpu_ov.version || load_library (error);
}

OvCore *
tpu_ov_get_core (GError **error)
{
  static GMutex lock;
  static OvCore *core;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!core && tpu_ov_open (error))
    tpu_ov_check (tpu_ov.core_create (&core), error);
  return core;
}

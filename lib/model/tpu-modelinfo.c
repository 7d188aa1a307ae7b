/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The .modelinfo key file of GStreamer's own inference elements: a group for each layer. */

#include "tpu-fact-sources.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"

#include <string.h>

/* Returns: (transfer full) (nullable): the parts of a list, without an empty one at its end */
static GStrv
get_list (GKeyFile *file, const gchar *group, const gchar *key)
{
  g_autofree gchar *value = g_key_file_get_value (file, group, key, NULL);

  if (!value)
    return NULL;
  if (g_str_has_suffix (g_strstrip (value), ";"))
    value[strlen (value) - 1] = '\0';
  return g_strsplit_set (value, ",;", 2 * TPU_MAX_RANK);
}

/* `ranges` gives what 0 and 255 become, for all channels or for each. */
static gboolean
read_ranges (TpuFacts *facts, GStrv ranges)
{
  guint count = g_strv_length (ranges);
  gdouble mean[3], std[3];

  if (count != 2 && count != 6)
    return FALSE;
  for (guint i = 0; i < 3; i++) {
    gdouble low, high;

    if (!tpu_text_to_number (ranges[2 * i % count], &low) ||
        !tpu_text_to_number (ranges[2 * i % count + 1], &high) || low == high)
      return FALSE;
    std[i] = 255 / (high - low);
    mean[i] = (0 - low) * std[i];
  }
  return tpu_facts_set_normalisation (facts, mean, std);
}

static void
read_dims (TpuFacts *facts, GStrv dims)
{
  guint side[4] = { 0 };
  gboolean planar;

  if (g_strv_length (dims) != 4)
    return;
  for (guint i = 0; i < 4; i++)
    tpu_text_to_count (g_strstrip (dims[i]), G_MAXINT, &side[i]);
  planar = side[3] != 1 && side[3] != 3;
  if (side[1 + planar] > 0 && side[2 + planar] > 0) {
    facts->height = side[1 + planar];
    facts->width = side[2 + planar];
  }
}

static void
read_output_id (TpuFacts *facts, const gchar *layer, const gchar *id)
{
  static const gchar *const roles[] = { "-out-boxes", "-out-classes", "-out-scores", "-out-count" };

  for (TpuRole role = 0; role < TPU_N_ROLES; role++) {
    if (g_str_has_suffix (id, roles[role]))
      tpu_facts_set_text (&facts->layers[role], layer);
  }
  if (g_str_has_prefix (id, "yolo-v8-")) {
    tpu_facts_set_text (&facts->family, "yolov8");
  } else if (g_str_has_prefix (id, "classification-generic-")) {
    tpu_facts_set_text (&facts->family, "classification");
    facts->activation = strstr (id, "softmaxed") ? TPU_ACTIVATION_NONE : TPU_ACTIVATION_SOFTMAX;
  }
}

gboolean
tpu_facts_read_modelinfo (TpuFacts *facts, const TpuTrust *trust, const gchar *path,
                          const TpuSignature *signature, GError **error)
{
  g_autoptr (GKeyFile) file = tpu_facts_load_key_file (trust, path, "model information", error);
  g_autofree gchar *shown = g_filename_display_name (path);
  g_auto (GStrv) groups = file ? g_key_file_get_groups (file, NULL) : NULL;

  if (!file)
    return FALSE;
  for (guint i = 0; groups[i]; i++) {
    g_autofree gchar *id = g_key_file_get_value (file, groups[i], "id", NULL);
    g_autofree gchar *direction = g_key_file_get_value (file, groups[i], "dir", NULL);
    g_auto (GStrv) ranges = get_list (file, groups[i], "ranges");
    g_auto (GStrv) dims = get_list (file, groups[i], "dims");

    if (tpu_layers_find (signature->inputs, groups[i]) < 0 &&
        !(direction && g_str_has_prefix (direction, "input"))) {
      if (id)
        read_output_id (facts, groups[i], g_strstrip (id));
      continue;
    }
    if (dims)
      read_dims (facts, dims);
    if (ranges && !read_ranges (facts, ranges)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "In '%s', the ranges of [%s] are wrong. Give what 0 and 255 become, once or for "
                   "each channel, as in ranges=-1.0,1.0.",
                   shown, groups[i]);
      return FALSE;
    }
  }
  return TRUE;
}

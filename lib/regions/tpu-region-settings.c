/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-region-settings.h"

#include "base/tpu-error.h"

static gboolean
parse_tiles (TpuRegionSettings *settings, const gchar *text, GError **error)
{
  g_autofree gchar *valid = g_utf8_make_valid (text ? text : "3x2", -1);
  g_auto (GStrv) words = g_regex_split_simple ("[xX×*,]", valid, 0, 0);
  guint64 columns, rows;

  if (g_strv_length (words) != 2 ||
      !g_ascii_string_to_unsigned (g_strstrip (words[0]), 10, 1, G_MAXINT, &columns, NULL) ||
      !g_ascii_string_to_unsigned (g_strstrip (words[1]), 10, 1, G_MAXINT, &rows, NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "tiles=%s is not a grid. Give its columns and rows, as in tiles=3x2.", valid);
    return FALSE;
  }
  if (columns * rows >= TPU_MAX_REGIONS) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "tiles=%s is over the limit of %u tiles. Give the number of columns and rows, not "
                 "a size in pixels, as in tiles=3x2.",
                 valid, TPU_MAX_REGIONS - 1);
    return FALSE;
  }
  settings->columns = columns;
  settings->rows = rows;
  return TRUE;
}

/* Tiles and zones are known ahead, so too many are refused and not left out of every frame. */
static gboolean
settle_max_regions (TpuRegionSettings *settings, GError **error)
{
  TpuRegionOptions *options = &settings->options;
  guint n_tiles = settings->columns * settings->rows, needed = 1;

  if (options->mode == TPU_REGIONS_TILES && n_tiles > 1)
    needed = n_tiles + 1;
  else if (options->mode == TPU_REGIONS_ZONES)
    needed = MAX (tpu_zones_get_count (settings->zones), 1);

  if (options->max_regions == 0)
    options->max_regions = options->mode == TPU_REGIONS_OBJECTS ? TPU_USUAL_MAX_OBJECTS : needed;
  if (needed > options->max_regions) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "The %s make %u regions, but max-regions is %u. Raise it, or set fewer.",
                 options->mode == TPU_REGIONS_TILES ? "tiles and the whole frame" : "zones", needed,
                 options->max_regions);
    return FALSE;
  }
  return TRUE;
}

TpuRegionSettings *
tpu_region_settings_new (const TpuRegionOptions *options, const gchar *classes, const gchar *tiles,
                         const gchar *zones, GError **error)
{
  g_autoptr (TpuRegionSettings) settings = g_atomic_rc_box_new0 (TpuRegionSettings);

  if (options->warp == TPU_WARP_FACE && options->mode != TPU_REGIONS_OBJECTS) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "warp=face aligns the faces that an earlier model has found. Set "
                         "regions=objects too, after a face detector that gives keypoints.");
    return NULL;
  }
  settings->options = *options;
  settings->classes = tpu_class_filter_new (classes);
  if (!(settings->zones = tpu_zones_parse (zones, error)))
    return NULL;
  if (tpu_zones_get_count (settings->zones) == 0)
    g_clear_pointer (&settings->zones, tpu_zones_unref);
  if (!parse_tiles (settings, tiles, error) || !settle_max_regions (settings, error))
    return NULL;
  return g_steal_pointer (&settings);
}

TpuRegionSettings *
tpu_region_settings_ref (TpuRegionSettings *settings)
{
  return g_atomic_rc_box_acquire (settings);
}

static void
settings_clear (gpointer data)
{
  TpuRegionSettings *settings = data;

  g_clear_pointer (&settings->classes, tpu_class_filter_unref);
  g_clear_pointer (&settings->zones, tpu_zones_unref);
}

void
tpu_region_settings_unref (TpuRegionSettings *settings)
{
  g_atomic_rc_box_release_full (settings, settings_clear);
}

gboolean
tpu_region_settings_check (const TpuRegionSettings *settings, guint width, guint height,
                           GError **error)
{
  if (settings->zones)
    return tpu_zones_check_frame (settings->zones, width, height, error);
  if (settings->options.mode != TPU_REGIONS_ZONES)
    return TRUE;
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                       "regions=zones, but there are none, so nothing is inferred. Set them, as in "
                       "zones=\"door: 100,50,200,400\".");
  return FALSE;
}

gboolean
tpu_region_settings_check_faces (const TpuRegionSettings *settings, const TpuResults *results,
                                 gboolean *is_open, GError **error)
{
  const TpuObject *faceless = NULL;

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuAlignment alignment;

    if (object->is_predicted ||
        (settings->classes && !tpu_class_filter_admits (settings->classes, &object->what)))
      continue;
    *is_open = FALSE;
    if (tpu_alignment_find (object, TPU_WARP_FACE, &alignment))
      return TRUE;
    faceless = object;
  }
  if (faceless)
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "warp=face needs the keypoints of a face's eyes, nose and mouth. The objects of "
                 "'%s' have none, and are not cropped. Use a detector that gives them, such as "
                 "YuNet or SCRFD, name the faces with classes=, or set warp=none.",
                 faceless->what.model ? faceless->what.model : "another element");
  return faceless == NULL;
}

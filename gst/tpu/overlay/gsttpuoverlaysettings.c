/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuoverlaysettings.h"

#include "shared/gsttpuproperties.h"

#include "base/tpu-error.h"

enum {
  PROP_FONT = 1,
  PROP_SHOW_BOXES,
  PROP_SHOW_LABELS,
  PROP_SHOW_KEYPOINTS,
  PROP_SHOW_MASKS,
  PROP_SHOW_TIMING,
  PROP_SHOW_IDS,
  PROP_SHOW_TRAILS,
  PROP_SHOW_ZONES,
  PROP_SHOW_COUNTS,
  PROP_HIDE,
  PROP_HIDE_AREAS,
  PROP_HIDE_METHOD,
  PROP_HOLD,
  N_PROPERTIES,
};

static const GEnumValue hide_methods[] = {
  { TPU_HIDE_BLUR, "Blur", "blur" },
  { TPU_HIDE_PIXELATE, "Large flat blocks", "pixelate" },
  { 0 },
};

void
gst_tpu_overlay_settings_install (GObjectClass *klass)
{
  static GType hide_method_type;
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_FONT] = g_param_spec_string (
        "font", "Font", "A Pango font description; without a size, the size follows the frame's",
        "Sans", flags),
    [PROP_SHOW_BOXES] =
        g_param_spec_boolean ("show-boxes", "Show boxes", "Draw each object's box", TRUE, flags),
    [PROP_SHOW_LABELS] =
        g_param_spec_boolean ("show-labels", "Show labels",
                              "Draw labels and scores, of objects and of the frame", TRUE, flags),
    [PROP_SHOW_KEYPOINTS] = g_param_spec_boolean ("show-keypoints", "Show keypoints",
                                                  "Draw keypoints and skeletons", TRUE, flags),
    [PROP_SHOW_MASKS] =
        g_param_spec_boolean ("show-masks", "Show masks", "Tint masks and segments", TRUE, flags),
    [PROP_SHOW_TIMING] = g_param_spec_boolean (
        "show-timing", "Show timing", "Write where each inference's time went", FALSE, flags),
    [PROP_SHOW_IDS] = g_param_spec_boolean ("show-ids", "Show ids",
                                            "Write each object's track in its label", TRUE, flags),
    [PROP_SHOW_TRAILS] = g_param_spec_boolean (
        "show-trails", "Show trails", "Draw where each track has been in the last two seconds",
        TRUE, flags),
    [PROP_SHOW_ZONES] = g_param_spec_boolean (
        "show-zones", "Show zones", "Draw zones and lines, with their names", TRUE, flags),
    [PROP_SHOW_COUNTS] =
        g_param_spec_boolean ("show-counts", "Show counts",
                              "Write the counts beside the names of zones and lines", TRUE, flags),
    [PROP_HIDE] = g_param_spec_string (
        "hide", "Hide",
        "Labels or class numbers to make unrecognisable, with commas between, or all", NULL, flags),
    [PROP_HIDE_AREAS] = g_param_spec_string (
        "hide-areas", "Areas to hide",
        "Rectangles or polygons, written as zones are, to make unrecognisable in every frame", NULL,
        flags),
    [PROP_HIDE_METHOD] = g_param_spec_enum (
        "hide-method", "Hide method", "How to make them unrecognisable",
        gst_tpu_register_enum (&hide_method_type, "GstTpuHideMethod", hide_methods), TPU_HIDE_BLUR,
        flags),
    [PROP_HOLD] = g_param_spec_int64 (
        "hold", "Hold",
        "Nanoseconds for which results stay on the frames that their model skipped (-1 = no limit)",
        -1, G_MAXINT64, GST_SECOND, flags),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
}

static gpointer
find_field (GstTpuOverlaySettings *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_FONT] = &self->font,
    [PROP_SHOW_BOXES] = &self->style.boxes,
    [PROP_SHOW_LABELS] = &self->style.labels,
    [PROP_SHOW_KEYPOINTS] = &self->style.keypoints,
    [PROP_SHOW_MASKS] = &self->style.masks,
    [PROP_SHOW_TIMING] = &self->style.timing,
    [PROP_SHOW_IDS] = &self->style.ids,
    [PROP_SHOW_TRAILS] = &self->style.trails,
    [PROP_SHOW_ZONES] = &self->style.zones,
    [PROP_SHOW_COUNTS] = &self->style.counts,
    [PROP_HIDE] = &self->hide,
    [PROP_HIDE_AREAS] = &self->hide_areas,
    [PROP_HIDE_METHOD] = &self->style.hide_method,
    [PROP_HOLD] = &self->hold,
  };

  return fields[id];
}

static void
parse_areas (GstTpuOverlaySettings *self)
{
  g_clear_pointer (&self->areas, tpu_zones_unref);
  g_clear_error (&self->areas_error);
  if (!self->hide_areas || !*self->hide_areas)
    return;
  self->areas = tpu_zones_parse (self->hide_areas, &self->areas_error);
  if (self->areas && tpu_zones_get_count (self->areas) == 0)
    g_set_error_literal (
        &self->areas_error, TPU_ERROR, TPU_ERROR_SETTINGS,
        "It names no area. Write a rectangle as 'X,Y,WIDTH,HEIGHT', or leave it empty.");
  g_prefix_error (&self->areas_error, "hide-areas= is wrong. ");
}

void
gst_tpu_overlay_settings_set (GstTpuOverlaySettings *self, guint id, const GValue *value)
{
  const gboolean is_hiding = id == PROP_HIDE || id == PROP_HIDE_AREAS;
  const gchar *text = is_hiding ? g_value_get_string (value) : NULL;
  const gboolean is_new = is_hiding && g_strcmp0 (*(gchar **) find_field (self, id), text) != 0;

  self->begins_hiding |= is_new && text && *text;
  gst_tpu_store_value (find_field (self, id), value);
  /* Areas that are set again unchanged keep the frame size that their pixels refer to. */
  if (is_new && id == PROP_HIDE_AREAS)
    parse_areas (self);
  if (id == PROP_HIDE) {
    g_clear_pointer (&self->hidden, tpu_class_filter_unref);
    self->hidden = tpu_class_filter_new (self->hide);
  }
}

void
gst_tpu_overlay_settings_get (GstTpuOverlaySettings *self, guint id, GValue *value)
{
  gst_tpu_load_value (find_field (self, id), value);
}

void
gst_tpu_overlay_settings_clear (GstTpuOverlaySettings *self)
{
  g_free (self->font);
  g_free (self->hide);
  g_free (self->hide_areas);
  g_clear_pointer (&self->areas, tpu_zones_unref);
  g_clear_error (&self->areas_error);
  g_clear_pointer (&self->hidden, tpu_class_filter_unref);
}

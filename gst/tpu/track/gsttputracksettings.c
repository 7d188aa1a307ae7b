/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputracksettings.h"

#include "gsttputrackdebug.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpuproperties.h"

static const GEnumValue anchors[] = {
  { TPU_BOX_POINT_CENTER, "The centre of the box", "center" },
  { TPU_BOX_POINT_BOTTOM, "The middle of the box's lower edge", "bottom" },
  { 0 },
};

gpointer
gst_tpu_track_find_field (GstTpuTrack *self, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_CLASSES] = &self->classes,
    [PROP_ZONES] = &self->zones,
    [PROP_LINES] = &self->lines,
    [PROP_ANCHOR] = &self->wanted.path.anchor,
    [PROP_MARGIN] = &self->wanted.path.margin,
    [PROP_THRESHOLD] = &self->wanted.threshold,
    [PROP_EVIDENCE] = &self->wanted.evidence,
    [PROP_MAX_AGE] = &self->wanted.max_age,
    [PROP_ENTER_TIME] = &self->wanted.path.enter_time,
    [PROP_LOITER_TIME] = &self->wanted.path.loiter_time,
    [PROP_STATIONARY_TIME] = &self->wanted.path.stationary_time,
    [PROP_GROUND] = &self->ground,
  };

  return fields[id];
}

/* Returns: whether the string property @id has changed, and if so its @text (transfer full) */
static gboolean
take_change (GstTpuTrack *self, guint id, gchar **text)
{
  gboolean changed;

  GST_OBJECT_LOCK (self);
  changed = self->changed[id];
  self->changed[id] = FALSE;
  *text = changed ? g_strdup (*(gchar **) gst_tpu_track_find_field (self, id)) : NULL;
  GST_OBJECT_UNLOCK (self);
  return changed;
}

gboolean
gst_tpu_track_update_places (GstTpuTrack *self, guint id, GstMessageType type)
{
  TpuZones **places = id == PROP_ZONES ? &self->parsed_zones : &self->parsed_lines, *parsed;
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = NULL;

  if (!take_change (self, id, &text))
    return TRUE;
  parsed = id == PROP_ZONES ? tpu_zones_parse (text, &error) : tpu_zones_parse_lines (text, &error);
  if (!parsed) {
    gst_tpu_post (GST_ELEMENT (self), type, error,
                  type == GST_MESSAGE_WARNING ? "The previous ones stay in use." : NULL);
    return FALSE;
  }
  g_clear_pointer (places, tpu_zones_unref);
  *places = parsed;
  GST_INFO_OBJECT (self, "The %s are: %s", id == PROP_ZONES ? "zones" : "lines",
                   text ? text : "none");
  self->checked_places = FALSE;
  return TRUE;
}

gboolean
gst_tpu_track_update_ground (GstTpuTrack *self, GstMessageType type)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = NULL;
  TpuGround *parsed = NULL;

  if (!take_change (self, PROP_GROUND, &text))
    return TRUE;
  if (text && *g_strstrip (text) && !(parsed = tpu_ground_parse (text, &error))) {
    gst_tpu_post (GST_ELEMENT (self), type, error,
                  type == GST_MESSAGE_WARNING ? "The previous one stays in use." : NULL);
    return FALSE;
  }
  g_clear_pointer (&self->parsed_ground, tpu_ground_free);
  self->parsed_ground = parsed;
  self->checked_places = FALSE;
  return TRUE;
}

static void
update_classes (GstTpuTrack *self)
{
  g_autofree gchar *text = NULL;

  if (!take_change (self, PROP_CLASSES, &text))
    return;
  g_clear_pointer (&self->filter, tpu_class_filter_unref);
  self->filter = tpu_class_filter_new (text);
}

static void
fit_places (GstTpuTrack *self, TpuZones *places)
{
  g_autoptr (GError) error = NULL;

  tpu_zones_tie (places, self->info.width, self->info.height);
  if (!tpu_zones_check_frame (places, self->info.width, self->info.height, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, NULL);
}

TpuTrackSettings
gst_tpu_track_update_settings (GstTpuTrack *self)
{
  TpuTrackSettings settings;

  gst_tpu_track_update_places (self, PROP_ZONES, GST_MESSAGE_WARNING);
  gst_tpu_track_update_places (self, PROP_LINES, GST_MESSAGE_WARNING);
  gst_tpu_track_update_ground (self, GST_MESSAGE_WARNING);
  update_classes (self);
  if (!self->checked_places) {
    fit_places (self, self->parsed_zones);
    fit_places (self, self->parsed_lines);
    if (self->parsed_ground)
      tpu_ground_fit (self->parsed_ground, self->info.width, self->info.height);
    self->checked_places = TRUE;
  }

  GST_OBJECT_LOCK (self);
  settings = self->wanted;
  GST_OBJECT_UNLOCK (self);
  settings.zones = self->parsed_zones;
  settings.lines = self->parsed_lines;
  settings.path.ground = self->parsed_ground;
  settings.classes = self->filter;
  return settings;
}

void
gst_tpu_track_install_properties (GObjectClass *klass)
{
  static GType anchor_type;
  const GParamFlags flags = GST_TPU_PARAM_PLAYING;
  const TpuTrackSettings defaults = TPU_TRACK_DEFAULTS;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_CLASSES] = g_param_spec_string (
        "classes", "Classes",
        "Labels or class numbers to track and count, with commas between (default: all)", NULL,
        flags),
    [PROP_ZONES] = g_param_spec_string (
        "zones", "Zones",
        "Zones to count in, beside those of tpuconvert: 'NAME: X,Y,WIDTH,HEIGHT' or 'NAME: X,Y X,Y "
        "X,Y', with ';' between; in pixels, fractions or percentages",
        NULL, flags),
    [PROP_LINES] = g_param_spec_string (
        "lines", "Lines",
        "Lines to count at: 'NAME: X,Y X,Y', with ';' between. Across a line that runs from left "
        "to right, down is 'in'",
        NULL, flags),
    [PROP_ANCHOR] = g_param_spec_enum (
        "anchor", "Anchor", "The point of an object that must be in a zone or cross a line",
        gst_tpu_register_enum (&anchor_type, "GstTpuAnchor", anchors), defaults.path.anchor, flags),
    [PROP_MARGIN] = g_param_spec_float (
        "margin", "Margin",
        "How far past a line or out of a zone an object must get, as a share of its size", 0, 10,
        defaults.path.margin, flags),
    [PROP_THRESHOLD] = g_param_spec_float (
        "threshold", "Threshold",
        "The least score that starts a track; weaker objects continue one, or are removed", 0, 1,
        defaults.threshold, flags),
    [PROP_EVIDENCE] = g_param_spec_float (
        "evidence", "Evidence", "What the scores of a new track must add up to before it has an id",
        0, 100, defaults.evidence, flags),
    [PROP_MAX_AGE] = g_param_spec_int64 (
        "max-age", "Maximum age", "Nanoseconds for which an object that is not found keeps its id",
        0, 3600 * GST_SECOND, defaults.max_age, flags),
    [PROP_ENTER_TIME] = g_param_spec_int64 (
        "enter-time", "Enter time",
        "Nanoseconds for which an object must be in a zone before it has entered", 0,
        86400 * GST_SECOND, defaults.path.enter_time, flags),
    [PROP_LOITER_TIME] = g_param_spec_int64 (
        "loiter-time", "Loiter time",
        "Nanoseconds in a zone after which an object gets one 'loiter' event; 0 is never", 0,
        86400 * GST_SECOND, defaults.path.loiter_time, flags),
    [PROP_STATIONARY_TIME] = g_param_spec_int64 (
        "stationary-time", "Stationary time",
        "Nanoseconds in one place after which an object is stationary", GST_SECOND / 10,
        86400 * GST_SECOND, defaults.path.stationary_time, flags),
    [PROP_GROUND] = g_param_spec_string (
        "ground", "Ground",
        "For speeds in metres: the corners in the frame of a rectangle on the ground, and its "
        "size, as 'X,Y X,Y X,Y X,Y = 3.5x20'; or any four points, and the X,Y of each in metres",
        NULL, flags),
    [PROP_COUNTS] = g_param_spec_boxed (
        "counts", "Counts",
        "The running counts of each zone and line. Setting it presets the totals that it names",
        GST_TYPE_STRUCTURE, flags & ~G_PARAM_CONSTRUCT),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
}

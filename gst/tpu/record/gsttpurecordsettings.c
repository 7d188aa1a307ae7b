/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpurecordsettings.h"

#include "gsttpuencoder.h"
#include "shared/gsttpuproperties.h"

#include "base/tpu-error.h"
#include "result/tpu-results.h"

enum {
  PROP_LOCATION = 1,
  PROP_STREAM_ID,
  PROP_EVENTS,
  PROP_PRE_ROLL,
  PROP_POST_ROLL,
  PROP_KEEP_BYTES,
  PROP_KEEP_TIME,
  PROP_ENCODER,
  N_PROPERTIES,
};

void
gst_tpu_record_settings_install (GObjectClass *klass)
{
  const GParamFlags flags = GST_TPU_PARAM_READY;
  GParamSpec *specs[N_PROPERTIES] = {
    [PROP_LOCATION] = g_param_spec_string (
        "location", "Location", "The folder for snapshots and clips; it is created if it is absent",
        NULL, flags),
    [PROP_STREAM_ID] = g_param_spec_string (
        "stream-id", "Stream id",
        "The camera's name, for the names of files. The limits apply to the files that have it",
        NULL, flags),
    [PROP_EVENTS] = g_param_spec_string (
        "events", "Events",
        "The kinds of event to record, with commas between (default: cross and enter, or appear "
        "where there are no zones or lines)",
        NULL, flags),
    [PROP_PRE_ROLL] =
        g_param_spec_int64 ("pre-roll", "Pre-roll", "Nanoseconds of video before an event", 0,
                            3600 * GST_SECOND, 5 * GST_SECOND, flags),
    [PROP_POST_ROLL] =
        g_param_spec_int64 ("post-roll", "Post-roll", "Nanoseconds of video after an event", 0,
                            3600 * GST_SECOND, 5 * GST_SECOND, flags),
    [PROP_KEEP_BYTES] =
        g_param_spec_int64 ("keep-bytes", "Bytes to keep",
                            "Bytes of recordings over which the oldest are deleted; 0 is no limit",
                            0, G_MAXINT64, 0, flags),
    [PROP_KEEP_TIME] = g_param_spec_int64 (
        "keep-time", "Time to keep", "Nanoseconds after which a recording is deleted; 0 is never",
        0, G_MAXINT64, 0, flags),
    [PROP_ENCODER] = g_param_spec_string (
        "encoder", "Encoder",
        "An element, with its properties, that encodes all clips, even those of tpucamerasrc", NULL,
        flags),
  };

  gst_tpu_install_properties (klass, specs, N_PROPERTIES);
}

gpointer
gst_tpu_record_settings_find (GstTpuRecordSettings *settings, guint id)
{
  const gpointer fields[N_PROPERTIES] = {
    [PROP_LOCATION] = &settings->location,    [PROP_STREAM_ID] = &settings->stream_id,
    [PROP_EVENTS] = &settings->events,        [PROP_PRE_ROLL] = &settings->pre_roll,
    [PROP_POST_ROLL] = &settings->post_roll,  [PROP_KEEP_BYTES] = &settings->limits.size,
    [PROP_KEEP_TIME] = &settings->limits.age, [PROP_ENCODER] = &settings->encoder,
  };

  return fields[id];
}

GstTpuRecordSettings
gst_tpu_record_settings_copy (const GstTpuRecordSettings *settings, GstElement *element)
{
  GstTpuRecordSettings copy;
  gchar **texts[] = { &copy.location, &copy.stream_id, &copy.events, &copy.encoder };

  GST_OBJECT_LOCK (element);
  copy = *settings;
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    *texts[i] = *texts[i] && **texts[i] ? g_strdup (*texts[i]) : NULL;
  GST_OBJECT_UNLOCK (element);
  return copy;
}

void
gst_tpu_record_settings_clear (GstTpuRecordSettings *settings)
{
  g_free (settings->location);
  g_free (settings->stream_id);
  g_free (settings->events);
  g_free (settings->encoder);
}

static gboolean
parse_kinds (const gchar *text, guint *kinds, GError **error)
{
  g_auto (GStrv) words = g_strsplit_set (text ? text : "", ",;+ ", -1);

  *kinds = 0;
  for (gchar **word = words; *word; word++) {
    guint kind = 0;

    if (!**word)
      continue;
    while (kind <= TPU_TRACK_LOITER && g_ascii_strcasecmp (*word, tpu_track_event_name (kind)) != 0)
      kind++;
    if (kind > TPU_TRACK_LOITER) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "events= names '%s', which is no kind of event. Choose from appear, end, enter, "
                   "leave, cross, stop, move and loiter, with commas between.",
                   *word);
      return FALSE;
    }
    *kinds |= 1U << kind;
  }
  return TRUE;
}

/* A @value under @least was surely meant in a larger unit, and would lose the evidence. */
static gboolean
check_unit (const gchar *name, gint64 value, gint64 least, const gchar *unit, GError **error)
{
  if (value == 0 || value >= least)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "%s=%" G_GINT64_FORMAT " is too small to be meant. It is in %s.", name, value, unit);
  return FALSE;
}

gboolean
gst_tpu_record_settings_check (const GstTpuRecordSettings *settings, guint *kinds, GError **error)
{
  static const gchar seconds[] = "nanoseconds, so 5 seconds are 5000000000";

  return parse_kinds (settings->events, kinds, error) &&
         check_unit ("pre-roll", settings->pre_roll, GST_MSECOND, seconds, error) &&
         check_unit ("post-roll", settings->post_roll, GST_MSECOND, seconds, error) &&
         check_unit ("keep-time", settings->limits.age, GST_SECOND,
                     "nanoseconds, so a day is 86400000000000", error) &&
         check_unit ("keep-bytes", settings->limits.size, 10000,
                     "bytes, so a gigabyte is 1000000000", error) &&
         (!settings->encoder || gst_tpu_encoder_check (settings->encoder, error));
}

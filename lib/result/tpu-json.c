/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Written by hand because this runs for each frame: json-glib builds a tree first, and prints every
 * number with 17 digits. */

#include "tpu-json.h"

#include "base/tpu-json-writer.h"

#include <math.h>
#include <string.h>

#define PIXELS "%.1f"
#define SCORE "%.4f"

typedef void (*AppendFunc) (GString *json, gconstpointer item);

/* Starts a member of an object or, without @key, an item of a list. */
static void
append_key (GString *json, const gchar *key)
{
  if (!strchr ("{[", json->str[json->len - 1]))
    g_string_append_c (json, ',');
  if (key) {
    g_string_append_c (json, '"');
    g_string_append (json, key);
    g_string_append (json, "\":");
  }
}

static void
append_text (GString *json, const gchar *key, const gchar *text)
{
  if (!text)
    return;
  append_key (json, key);
  tpu_json_append_string (json, text);
}

static void
append_integer (GString *json, const gchar *key, gint64 value)
{
  gchar text[24];

  append_key (json, key);
  g_string_append_len (json, text, g_snprintf (text, sizeof text, "%" G_GINT64_FORMAT, value));
}

static void
append_unsigned (GString *json, const gchar *key, guint64 value)
{
  gchar text[24];

  append_key (json, key);
  g_string_append_len (json, text, g_snprintf (text, sizeof text, "%" G_GUINT64_FORMAT, value));
}

static void
append_word (GString *json, const gchar *key, const gchar *word)
{
  append_key (json, key);
  g_string_append (json, word);
}

static void
append_real (GString *json, const gchar *key, const gchar *format, gfloat value)
{
  gchar text[64];

  append_word (json, key,
               isfinite (value) ? g_ascii_formatd (text, sizeof text, format, value) : "null");
}

static void
append_pts (GString *json, guint64 pts)
{
  if (pts == G_MAXUINT64)
    append_word (json, "pts", "null");
  else
    append_unsigned (json, "pts", pts);
}

static void
append_list (GString *json, const gchar *key, GArray *list, AppendFunc append)
{
  if (!list || list->len == 0)
    return;
  append_key (json, key);
  g_string_append_c (json, '[');
  for (guint i = 0; i < list->len; i++) {
    append_key (json, NULL);
    g_string_append_c (json, '{');
    append (json, list->data + (gsize) i * g_array_get_element_size (list));
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

static void
append_what (GString *json, const TpuClass *what, const gchar *measure)
{
  append_text (json, "model", what->model);
  append_integer (json, "class", what->index);
  append_text (json, "label", what->label);
  append_real (json, measure, SCORE, what->score);
}

static void
append_class (GString *json, gconstpointer item)
{
  append_what (json, item, "score");
}

static void
append_segment (GString *json, gconstpointer item)
{
  append_what (json, &((const TpuSegment *) item)->what, "share");
}

static void
append_keypoint (GString *json, gconstpointer item)
{
  const TpuKeypoint *point = item;

  append_text (json, "name", point->name);
  append_real (json, "x", PIXELS, point->x);
  append_real (json, "y", PIXELS, point->y);
  if (point->score >= 0)
    append_real (json, "score", SCORE, point->score);
}

static void
append_embedding (GString *json, const GArray *values)
{
  if (!values || values->len == 0)
    return;
  append_key (json, "embedding");
  g_string_append_c (json, '[');
  for (guint i = 0; i < values->len; i++)
    append_real (json, NULL, "%.7g", g_array_index (values, gfloat, i));
  g_string_append_c (json, ']');
}

static void
append_zone_names (GString *json, const GArray *names)
{
  if (!names || names->len == 0)
    return;
  append_key (json, "zones");
  g_string_append_c (json, '[');
  for (guint i = 0; i < names->len; i++)
    append_text (json, NULL, g_array_index (names, const gchar *, i));
  g_string_append_c (json, ']');
}

static gfloat
round_to_tenth (gfloat value)
{
  return roundf (value * 10) / 10;
}

static void
append_object (GString *json, gconstpointer item)
{
  const TpuObject *object = item;
  const TpuBox *box = &object->box;
  gfloat x = round_to_tenth (box->x), y = round_to_tenth (box->y);

  append_integer (json, "id", object->id);
  if (object->has_parent)
    append_integer (json, "parent", object->parent);
  append_what (json, &object->what, "score");
  if (object->track)
    append_unsigned (json, "track", object->track);
  if (object->is_predicted)
    append_word (json, "predicted", "true");

  /* The edges are rounded, not the size, so that a clipped box stays within the frame. */
  append_key (json, "box");
  g_string_append_c (json, '{');
  append_real (json, "x", PIXELS, x);
  append_real (json, "y", PIXELS, y);
  append_real (json, "width", PIXELS, round_to_tenth (box->x + box->width) - x);
  append_real (json, "height", PIXELS, round_to_tenth (box->y + box->height) - y);
  g_string_append_c (json, '}');

  append_list (json, "keypoints", object->keypoints, append_keypoint);
  if (object->mask.cells)
    append_integer (json, "mask_area", lroundf (tpu_object_get_mask_area (object)));
  append_list (json, "classes", object->classes, append_class);
  append_embedding (json, object->embedding);
  append_zone_names (json, object->zones);
}

static void
append_event (GString *json, gconstpointer item)
{
  const TpuInferenceEvent *event = item;

  append_text (json, "kind", event->kind);
  append_integer (json, "submitted", event->submitted);
  append_integer (json, "completed", event->completed);
}

static void
append_inference (GString *json, gconstpointer item)
{
  const TpuInference *inference = item;

  append_text (json, "model", inference->model);
  if (inference->request)
    append_unsigned (json, "request", inference->request);
  append_text (json, "device", inference->device);
  append_integer (json, "priority", inference->priority);
  append_text (json, "status", tpu_status_name (inference->status));
  if (inference->status == TPU_STATUS_LATE)
    append_pts (json, inference->pts);
  if (inference->created)
    append_integer (json, "created", inference->created);
  if (!inference->submitted)
    return;
  append_integer (json, "submitted", inference->submitted);
  append_integer (json, "completed", inference->completed);
  append_integer (json, "convert_ns", inference->convert_ns);
  append_integer (json, "device_ns", inference->device_ns);
  append_integer (json, "decode_ns", inference->decode_ns);
  append_list (json, "events", inference->events, append_event);
}

static void
append_track_event (GString *json, gconstpointer item)
{
  const TpuTrackEvent *event = item;

  append_text (json, "kind", tpu_track_event_name (event->kind));
  append_unsigned (json, "track", event->track);
  append_what (json, &event->what, "score");
  append_text (json, event->kind == TPU_TRACK_CROSS ? "line" : "zone", event->name);
  if (event->kind == TPU_TRACK_CROSS)
    append_text (json, "direction", event->is_in ? "in" : "out");
  if (event->name)
    append_unsigned (json, "count", event->count);
  if (event->kind == TPU_TRACK_END || event->kind == TPU_TRACK_LEAVE)
    append_integer (json, "duration_ns", event->duration);
}

static void
append_count (GString *json, gconstpointer item)
{
  const TpuCount *count = item;

  append_text (json, count->is_line ? "line" : "zone", count->name);
  append_unsigned (json, "in", count->in);
  append_unsigned (json, "out", count->out);
  if (!count->is_line)
    append_integer (json, "inside", count->inside);
}

static void
append_time (GString *json, gint64 time)
{
  g_autoptr (GDateTime) date = g_date_time_new_from_unix_utc (time / G_USEC_PER_SEC);

  if (!date || time < 0)
    return;
  append_key (json, "time");
  g_string_append_printf (json, "\"%04d-%02d-%02dT%02d:%02d:%02d.%03dZ\"",
                          g_date_time_get_year (date), g_date_time_get_month (date),
                          g_date_time_get_day_of_month (date), g_date_time_get_hour (date),
                          g_date_time_get_minute (date), g_date_time_get_second (date),
                          (gint) (time % G_USEC_PER_SEC / 1000));
}

void
tpu_json_append_frame (GString *json, const TpuFrameInfo *info, const TpuResults *results)
{
  g_string_append_c (json, '{');
  append_integer (json, "version", TPU_JSON_VERSION);
  append_text (json, "stream", info->stream);
  append_unsigned (json, "frame", info->frame);
  if (info->is_frameless)
    append_word (json, "frameless", "true");
  append_pts (json, info->pts);
  append_time (json, info->time);
  append_integer (json, "width", results->width);
  append_integer (json, "height", results->height);
  append_list (json, "objects", results->objects, append_object);
  append_list (json, "classes", results->classes, append_class);
  append_list (json, "segments", results->segments, append_segment);
  append_embedding (json, results->embedding);
  append_list (json, "events", results->events, append_track_event);
  append_list (json, "counts", results->counts, append_count);
  append_list (json, "inferences", results->inferences, append_inference);
  g_string_append_c (json, '}');
}

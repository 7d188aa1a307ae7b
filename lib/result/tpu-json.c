/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-json.h"

#include "base/tpu-json-writer.h"

#include <math.h>

typedef void (*AppendFunc) (GString *json, gconstpointer item);

/* A field without a value is left out. */
static void
append_text (GString *json, const gchar *key, const gchar *text)
{
  if (text)
    tpu_json_add_text (json, key, text);
}

static void
append_pts (GString *json, guint64 pts)
{
  if (pts == G_MAXUINT64)
    tpu_json_add_null (json, "pts");
  else
    tpu_json_add_unsigned (json, "pts", pts);
}

static void
append_list (GString *json, const gchar *key, GArray *list, AppendFunc append)
{
  if (!list || list->len == 0)
    return;
  tpu_json_begin_list (json, key);
  for (guint i = 0; i < list->len; i++) {
    tpu_json_begin_object (json, NULL);
    append (json, list->data + (gsize) i * g_array_get_element_size (list));
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
}

static void
append_zone_names (GString *json, const GArray *names)
{
  if (!names || names->len == 0)
    return;
  tpu_json_begin_list (json, "zones");
  for (guint i = 0; i < names->len; i++)
    tpu_json_add_text (json, NULL, g_array_index (names, const gchar *, i));
  tpu_json_end_list (json);
}

static gfloat
round_to_tenth (gfloat value)
{
  return roundf (value * 10) / 10;
}

static void
append_box (GString *json, const TpuBox *box)
{
  gfloat x = round_to_tenth (box->x), y = round_to_tenth (box->y);

  /* The edges are rounded, not the size, so that a clipped box stays within the frame. */
  tpu_json_begin_object (json, "box");
  tpu_json_add_fixed (json, "x", x, TPU_PIXEL_DECIMALS);
  tpu_json_add_fixed (json, "y", y, TPU_PIXEL_DECIMALS);
  tpu_json_add_fixed (json, "width", round_to_tenth (box->x + box->width) - x, TPU_PIXEL_DECIMALS);
  tpu_json_add_fixed (json, "height", round_to_tenth (box->y + box->height) - y,
                      TPU_PIXEL_DECIMALS);
  tpu_json_end_object (json);
}

static void
append_place (GString *json, const TpuObject *object)
{
  append_box (json, &object->box);
  if (!object->has_corners)
    return;
  tpu_json_begin_list (json, "corners");
  for (guint i = 0; i < 4; i++) {
    tpu_json_begin_object (json, NULL);
    tpu_json_add_fixed (json, "x", object->corners.points[i].x, TPU_PIXEL_DECIMALS);
    tpu_json_add_fixed (json, "y", object->corners.points[i].y, TPU_PIXEL_DECIMALS);
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
}

static void
append_movement (GString *json, const TpuObject *object)
{
  const TpuMovement *movement = &object->movement;
  gfloat speed = hypotf (movement->velocity.x, movement->velocity.y);

  if (!object->track)
    return;
  tpu_json_add_integer (json, "age_ns", movement->age);
  if (movement->is_stationary)
    tpu_json_add_flag (json, "stationary", TRUE);
  if (movement->has_velocity)
    tpu_json_add_fixed (json, "speed", speed, TPU_PIXEL_DECIMALS);
  if (speed > 0)
    tpu_json_add_fixed (json, "heading", tpu_movement_get_heading (movement), 1);
  if (movement->has_ground_velocity)
    tpu_json_add_fixed (json, "ground_speed",
                        hypotf (movement->ground_velocity.x, movement->ground_velocity.y), 3);
  if (movement->has_ground_velocity && speed > 0)
    tpu_json_add_fixed (json, "ground_heading", tpu_movement_get_ground_heading (movement), 1);
  if (!object->dwells)
    return;
  tpu_json_begin_list (json, "dwell");
  for (guint i = 0; i < object->dwells->len; i++) {
    const TpuDwell *dwell = &g_array_index (object->dwells, TpuDwell, i);

    tpu_json_begin_object (json, NULL);
    tpu_json_add_text (json, "zone", dwell->zone);
    tpu_json_add_integer (json, "duration_ns", movement->age - dwell->age);
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
}

static void
append_object (GString *json, gconstpointer item)
{
  const TpuObject *object = item;

  tpu_json_add_integer (json, "id", object->id);
  if (object->has_parent)
    tpu_json_add_integer (json, "parent", object->parent);
  tpu_class_append_json (json, &object->what, "score");
  if (object->track)
    tpu_json_add_unsigned (json, "track", object->track);
  if (object->is_predicted)
    tpu_json_add_flag (json, "predicted", TRUE);

  append_place (json, object);

  tpu_attributes_append_json (json, object->attributes, &object->box);
  append_zone_names (json, object->zones);
  append_movement (json, object);
}

static void
append_event (GString *json, gconstpointer item)
{
  const TpuInferenceEvent *event = item;

  append_text (json, "kind", event->kind);
  tpu_json_add_integer (json, "submitted", event->submitted);
  tpu_json_add_integer (json, "completed", event->completed);
}

static void
append_inference (GString *json, gconstpointer item)
{
  const TpuInference *inference = item;

  append_text (json, "model", inference->model);
  if (inference->request)
    tpu_json_add_unsigned (json, "request", inference->request);
  append_text (json, "device", inference->device);
  append_text (json, "backend", inference->backend);
  append_text (json, "precision", inference->precision);
  if (inference->input_width) {
    tpu_json_add_integer (json, "input_width", inference->input_width);
    tpu_json_add_integer (json, "input_height", inference->input_height);
  }
  tpu_json_add_integer (json, "priority", inference->priority);
  append_text (json, "status", tpu_status_name (inference->status));
  if (inference->status == TPU_STATUS_LATE)
    append_pts (json, inference->pts);
  if (inference->created)
    tpu_json_add_integer (json, "created", inference->created);
  if (!inference->submitted)
    return;
  tpu_json_add_integer (json, "submitted", inference->submitted);
  tpu_json_add_integer (json, "completed", inference->completed);
  tpu_json_add_integer (json, "convert_ns", inference->convert_ns);
  tpu_json_add_integer (json, "device_ns", inference->device_ns);
  tpu_json_add_integer (json, "decode_ns", inference->decode_ns);
  append_list (json, "events", inference->events, append_event);
}

static void
append_time (GString *json, gint64 time)
{
  g_autoptr (GDateTime) date = g_date_time_new_from_unix_utc (time / G_USEC_PER_SEC);
  gchar text[64];

  if (!date || time < 0)
    return;
  g_snprintf (text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", g_date_time_get_year (date),
              g_date_time_get_month (date), g_date_time_get_day_of_month (date),
              g_date_time_get_hour (date), g_date_time_get_minute (date),
              g_date_time_get_second (date), (gint) (time % G_USEC_PER_SEC / 1000));
  tpu_json_add_text (json, "time", text);
}

static void
append_track_event (GString *json, const TpuTrackEvent *event, const TpuFrameInfo *info)
{
  const TpuTrackEventKind kind = event->kind;

  append_text (json, "kind", tpu_track_event_name (kind));
  tpu_json_add_unsigned (json, "track", event->track);
  tpu_class_append_json (json, &event->object.what, "score");
  append_text (json, kind == TPU_TRACK_CROSS ? "line" : "zone", event->name);
  if (kind == TPU_TRACK_CROSS)
    append_text (json, "direction", event->is_in ? "in" : "out");
  if (event->name && kind != TPU_TRACK_LOITER)
    tpu_json_add_unsigned (json, "count", event->count);
  if (kind == TPU_TRACK_END || kind == TPU_TRACK_LEAVE || kind == TPU_TRACK_MOVE ||
      kind == TPU_TRACK_LOITER)
    tpu_json_add_integer (json, "duration_ns", event->duration);
  append_text (json, "id", event->id);
  append_text (json, "snapshot", event->snapshot);
  append_text (json, "clip", event->clip);
  append_pts (json, info->pts);
  append_time (json, info->time);
  append_place (json, &event->object);
  tpu_attributes_append_list (json, event->object.attributes, TPU_ATTRIBUTE_CLASSES);
  tpu_attributes_append_list (json, event->object.attributes, TPU_ATTRIBUTE_TEXT);
  append_movement (json, &event->object);
}

static void
append_track_events (GString *json, const GArray *events, const TpuFrameInfo *info)
{
  if (events->len == 0)
    return;
  tpu_json_begin_list (json, "events");
  for (guint i = 0; i < events->len; i++) {
    tpu_json_begin_object (json, NULL);
    append_track_event (json, &g_array_index (events, TpuTrackEvent, i), info);
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
}

static void
append_numbers (GString *json, const TpuCount *count)
{
  tpu_json_add_unsigned (json, "in", count->in);
  tpu_json_add_unsigned (json, "out", count->out);
  if (count->is_line)
    return;
  tpu_json_add_integer (json, "inside", count->inside);
  tpu_json_add_integer (json, "moving", count->inside - count->stationary);
  tpu_json_add_integer (json, "stationary", count->stationary);
}

static void
append_class_count (GString *json, gconstpointer item)
{
  append_text (json, "label", ((const TpuCount *) item)->name);
  append_numbers (json, item);
}

static void
append_count (GString *json, gconstpointer item)
{
  const TpuCount *count = item;

  append_text (json, count->is_line ? "line" : "zone", count->name);
  append_numbers (json, count);
  append_list (json, "classes", count->classes, append_class_count);
}

static void
begin_message (GString *json, const TpuFrameInfo *info)
{
  tpu_json_begin_object (json, NULL);
  tpu_json_add_integer (json, "version", TPU_JSON_VERSION);
  append_text (json, "stream", info->stream);
  tpu_json_add_unsigned (json, "frame", info->frame);
}

void
tpu_json_append_event (GString *json, const TpuFrameInfo *info, const TpuResults *results,
                       guint index)
{
  begin_message (json, info);
  tpu_json_add_integer (json, "width", results->width);
  tpu_json_add_integer (json, "height", results->height);
  append_track_event (json, &g_array_index (results->events, TpuTrackEvent, index), info);
  tpu_json_end_object (json);
}

void
tpu_json_append_frame (GString *json, const TpuFrameInfo *info, const TpuResults *results)
{
  begin_message (json, info);
  if (info->is_frameless)
    tpu_json_add_flag (json, "frameless", TRUE);
  append_pts (json, info->pts);
  append_time (json, info->time);
  tpu_json_add_integer (json, "width", results->width);
  tpu_json_add_integer (json, "height", results->height);
  append_list (json, "objects", results->objects, append_object);
  tpu_attributes_append_json (json, results->attributes,
                              &(TpuBox){ 0, 0, results->width, results->height });
  append_track_events (json, results->events, info);
  append_list (json, "counts", results->counts, append_count);
  append_list (json, "inferences", results->inferences, append_inference);
  tpu_json_end_object (json);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-scene.h"

Scene *
scene_new (const gchar *zones, const gchar *lines)
{
  Scene *scene = g_new (Scene, 1);

  *scene = (Scene){ .tracker = tpu_tracker_new (),
                    .settings = TPU_TRACK_DEFAULTS,
                    .next = tpu_results_new (1000, 1000),
                    .last = tpu_results_new (1000, 1000),
                    .step = STEP,
                    .events = g_string_new (NULL) };
  fail_unless (scene->settings.zones = tpu_zones_parse (zones, NULL));
  fail_unless (scene->settings.lines = tpu_zones_parse_lines (lines, NULL));
  return scene;
}

void
scene_free (Scene *scene)
{
  tpu_tracker_free (scene->tracker);
  tpu_zones_unref (scene->settings.zones);
  tpu_zones_unref (scene->settings.lines);
  tpu_results_unref (scene->next);
  tpu_results_unref (scene->last);
  g_string_free (scene->events, TRUE);
  g_free (scene);
}

TpuObject *
scene_add (Scene *scene, gfloat x, gfloat y, gfloat score)
{
  TpuObject object = { .what = { g_intern_string ("m"), 0, g_intern_string ("person"), score,
                                 NULL },
                       .box = { x - 20, y - 50, 40, 100 } };

  tpu_results_add_object (scene->next, &object);
  return &g_array_index (scene->next->objects, TpuObject, object.id);
}

void
scene_infer (Scene *scene, const gchar *model, TpuStatus status, guint age)
{
  TpuInference inference = { .model = g_intern_string (model),
                             .status = status,
                             .pts = scene->pts - age * scene->step };

  g_array_append_val (scene->next->inferences, inference);
}

guint
scene_run (Scene *scene, TpuStatus status)
{
  TpuResults *results = scene->next;

  scene_infer (scene, "m", status, 0);
  tpu_tracker_update (scene->tracker, &scene->settings, results, scene->pts, 0);
  for (guint i = 0; i < results->events->len; i++) {
    const TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);

    g_string_append_printf (scene->events, "%s %u", tpu_track_event_name (event->kind),
                            (guint) event->track);
    if (event->name)
      g_string_append_printf (scene->events, " %s%s %u", event->name,
                              event->kind != TPU_TRACK_CROSS ? "" : (event->is_in ? " in" : " out"),
                              (guint) event->count);
    g_string_append (scene->events, ", ");
  }
  tpu_results_unref (scene->last);
  scene->last = results;
  scene->next = tpu_results_new (results->width, results->height);
  scene->pts += scene->step;
  return results->objects->len;
}

guint64
scene_see (Scene *scene, gfloat x, gfloat y)
{
  scene_add (scene, x, y, 0.9f);
  fail_unless_equals_int (scene_run (scene, TPU_STATUS_DONE), 1);
  return scene_get (scene, 0)->track;
}

const TpuObject *
scene_get (const Scene *scene, guint index)
{
  fail_unless (index < scene->last->objects->len);
  fail_unless_equals_int (g_array_index (scene->last->objects, TpuObject, index).id, index);
  return &g_array_index (scene->last->objects, TpuObject, index);
}

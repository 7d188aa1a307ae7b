/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-hiding.h"

#include "tpu-test-spot.h"

/* What is drawn on a hidden part may happen to give a few pixels their old values. */
#define MOST_SHARPNESS 0.03f

/* A property that hides something unless it is empty. */
typedef struct {
  const gchar *name;
  gint n_lapses; /* atomic: how often it has been emptied */
  gint at_entry; /* what get_promise() gave as the present frame came in */
} Promise;

typedef struct {
  Promise spot, area;
} Watch;

static HidingTotals totals; /* atomic */

static gboolean
is_set (GstObject *overlay, const gchar *name)
{
  g_autofree gchar *value = NULL;

  g_object_get (overlay, name, &value, NULL);
  return value && *value;
}

static void
on_notify (GstObject *overlay, GParamSpec *pspec, Promise *promise)
{
  if (!is_set (overlay, promise->name))
    g_atomic_int_inc (&promise->n_lapses);
}

/* Returns: a number that stays the same while the property stays set; 0 if it is not */
static gint
get_promise (GstObject *overlay, Promise *promise)
{
  gint before = g_atomic_int_get (&promise->n_lapses);

  return is_set (overlay, promise->name) && before == g_atomic_int_get (&promise->n_lapses)
             ? before + 1
             : 0;
}

static gboolean
has_held (GstObject *overlay, Promise *promise)
{
  return promise->at_entry > 0 && promise->at_entry == get_promise (overlay, promise);
}

static GstPadProbeReturn
on_entering (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  Watch *self = user_data;

  self->spot.at_entry = get_promise (GST_OBJECT_PARENT (pad), &self->spot);
  self->area.at_entry = get_promise (GST_OBJECT_PARENT (pad), &self->area);
  return GST_PAD_PROBE_OK;
}

static void
check_hidden (const Spot *spot, const GstVideoFrame *video, GstVideoRectangle area)
{
  gfloat sharpness = spot_measure_sharpness (spot, video, area);

  if (sharpness > MOST_SHARPNESS)
    g_error ("%.0f%% of %d,%d,%d,%d is not hidden, in a %s frame of %dx%d", 100 * sharpness, area.x,
             area.y, area.w, area.h, video->info.finfo->name, video->info.width,
             video->info.height);
}

static GstPadProbeReturn
on_leaving (GstPad *pad, GstPadProbeInfo *probe, gpointer user_data)
{
  Watch *self = user_data;
  const gboolean hides_spot = has_held (GST_OBJECT_PARENT (pad), &self->spot);
  const gboolean hides_area = has_held (GST_OBJECT_PARENT (pad), &self->area);
  const GstVideoInfo info = get_video_info (GST_PAD_PARENT (pad)->sinkpads->data);
  const GstVideoRectangle all = { 0, 0, info.width, info.height };
  const gint width = info.width * 2 / 5, height = info.height * 2 / 5;
  const Spot spot = spot_recall (probe->data);
  GstVideoFrame video;

  if (GST_BUFFER_FLAG_IS_SET (probe->data, TEST_FLAG_UNREADABLE)) {
    g_assert_false (hides_spot || hides_area);
    return GST_PAD_PROBE_OK;
  }
  g_assert_true (gst_video_frame_map (&video, &info, probe->data, GST_MAP_READ));
  if (hides_spot && spot.is_there) {
    check_hidden (&spot, &video, (GstVideoRectangle){ spot.x, spot.y, SPOT_SIDE, SPOT_SIDE });
    g_atomic_int_inc (&totals.spots);
    g_atomic_int_add (&totals.sparing, spot_measure_sharpness (&spot, &video, all) > 0.5f);
  }
  if (hides_area) {
    check_hidden (&spot, &video,
                  (GstVideoRectangle){ all.w - width, all.h - height, width, height });
    g_atomic_int_inc (&totals.areas);
  }
  if (!self->spot.at_entry && !self->area.at_entry)
    g_atomic_int_add (&totals.drawn, spot_measure_sharpness (&spot, &video, all) < 1);
  gst_video_frame_unmap (&video);
  return GST_PAD_PROBE_OK;
}

void
watch_hiding (GstElement *overlay)
{
  Watch *self = g_new (Watch, 1);

  *self = (Watch){ { .name = "hide" }, { .name = "hide-areas" } };
  g_object_set_data_full (G_OBJECT (overlay), "watch", self, g_free);
  g_signal_connect (overlay, "notify::hide", G_CALLBACK (on_notify), &self->spot);
  g_signal_connect (overlay, "notify::hide-areas", G_CALLBACK (on_notify), &self->area);
  gst_pad_add_probe (overlay->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_entering, self, NULL);
  gst_pad_add_probe (overlay->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_leaving, self, NULL);
}

HidingTotals
get_hiding_totals (void)
{
  return totals;
}

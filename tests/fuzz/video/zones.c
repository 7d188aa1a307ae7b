/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One text as each of the properties zones, lines, classes and tiles, and what is then done with
 * those that take it. */

#include "tpu-fuzz.h"

#include "regions/tpu-chooser.h"
#include "track/tpu-tracker.h"

#include <math.h>

#define N_STEPS 12

static const TpuRect frames[] = { { 0, 0, 1, 1 },
                                  { 0, 0, 641, 479 },
                                  { 0, 0, TPU_MAX_FRAME_SIDE, TPU_MAX_FRAME_SIDE } };

static void
check_outcome (gboolean ok, const GError *error)
{
  g_assert_true (ok == !error);
  g_assert_true (ok || g_utf8_validate (error->message, -1, NULL));
}

static void
check_outlines (TpuZones *zones, const TpuRect *frame)
{
  g_autoptr (TpuZones) resolved = tpu_zones_resolve (zones, frame->width, frame->height);
  g_autoptr (GError) error = NULL;
  gboolean fits = tpu_zones_check_frame (zones, frame->width, frame->height, &error);

  check_outcome (fits, error);
  for (guint i = 0; i < tpu_zones_get_count (resolved); i++) {
    const TpuOutline *outline = tpu_zones_get_outline (resolved, i);
    TpuBox box = tpu_zones_get_bounds (zones, i, frame->width, frame->height);

    g_assert_true (*outline->name && g_utf8_validate (outline->name, -1, NULL));
    g_assert_true (outline->n_points >= 2 && outline->n_points <= TPU_MAX_ZONE_POINTS);
    g_assert_true (box.x >= 0 && box.width >= 0 && box.x + box.width <= frame->width + 0.01f);
    g_assert_true (box.y >= 0 && box.height >= 0 && box.y + box.height <= frame->height + 0.01f);
    g_assert_true (isfinite (tpu_outline_get_distance (outline, TRUE, (TpuPoint){ 0.5f, 0.5f })));
  }
}

/* Returns: (transfer full): an object at @step of its way down the diagonal of @frame and back */
static TpuResults *
walk (const TpuRect *frame, guint step)
{
  TpuResults *results = tpu_results_new (frame->width, frame->height);
  gfloat share = (gfloat) MIN (step, N_STEPS - step) / N_STEPS;
  TpuObject object = {
    .what = { "m", 0, "Straße", 1, NULL },
    .box = { share * frame->width, share * frame->height, frame->width / 2.f, frame->height / 2.f },
  };

  tpu_results_add_object (results, &object);
  return results;
}

static void
check_counts (const TpuTrackSettings *settings, const TpuRect *frame)
{
  g_autoptr (TpuTracker) tracker = tpu_tracker_new ();

  for (guint step = 0; step <= N_STEPS; step++) {
    g_autoptr (TpuResults) results = walk (frame, step);

    g_assert_true (tpu_tracker_update (tracker, settings, results, TPU_NO_PTS, 0));
    g_assert_cmpuint (results->counts->len, ==,
                      tpu_zones_get_count (settings->zones) +
                          tpu_zones_get_count (settings->lines));
    for (guint i = 0; i < results->counts->len; i++) {
      const TpuCount *count = &g_array_index (results->counts, TpuCount, i);

      g_assert_cmpuint (count->in + count->out, <=, step + 1);
      g_assert_true (count->is_line || count->in == count->out + count->open);
    }
  }
}

static void
check_regions (TpuRegionMode mode, const gchar *text, const TpuRect *frame)
{
  const TpuRegionOptions options = { mode, .margin = 0.1f, .overlap = 0.2f };
  g_autoptr (TpuResults) known = walk (frame, 0);
  g_autoptr (TpuChooser) chooser = tpu_chooser_new ();
  g_autoptr (TpuRegionSet) chosen = NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuRegionSettings) settings = tpu_region_settings_new (
      &options, mode == TPU_REGIONS_OBJECTS ? text : NULL, mode == TPU_REGIONS_TILES ? text : NULL,
      mode == TPU_REGIONS_ZONES ? text : NULL, &error);

  check_outcome (settings != NULL, error);
  if (!settings)
    return;
  chosen = tpu_chooser_choose (chooser, settings,
                               &(TpuScene){ *frame, *frame, .is_due = TRUE, .known = known });
  g_assert_cmpuint (chosen->regions->len, <=, TPU_MAX_REGIONS);
  for (guint i = 0; i < chosen->regions->len; i++) {
    const TpuRect *rect = &g_array_index (chosen->regions, TpuRegion, i).rect;

    g_assert_true (rect->width > 0 && rect->x + rect->width <= frame->width);
    g_assert_true (rect->height > 0 && rect->y + rect->height <= frame->height);
  }
}

void
tpu_fuzz (GBytes *input)
{
  gsize size;
  const gchar *data = g_bytes_get_data (input, &size);
  g_autofree gchar *text = g_strndup (data, size);
  const TpuRect *frame = &frames[size % G_N_ELEMENTS (frames)];
  g_autoptr (GError) zones_error = NULL, lines_error = NULL;
  g_autoptr (TpuZones) zones = tpu_zones_parse (text, &zones_error);
  g_autoptr (TpuZones) lines = tpu_zones_parse_lines (text, &lines_error);
  g_autoptr (GError) ground_error = NULL;
  g_autoptr (TpuGround) ground = tpu_ground_parse (text, &ground_error);
  TpuTrackSettings settings = TPU_TRACK_DEFAULTS;

  check_outcome (zones != NULL, zones_error);
  check_outcome (lines != NULL, lines_error);
  check_outcome (ground != NULL, ground_error);
  if (ground)
    tpu_ground_fit (ground, frame->width, frame->height);
  if (zones)
    check_outlines (zones, frame);
  if (lines)
    check_outlines (lines, frame);
  settings.zones = zones;
  settings.lines = lines;
  settings.path.ground = ground;
  if (zones || lines || ground)
    check_counts (&settings, frame);
  check_regions (TPU_REGIONS_OBJECTS, text, frame);
  check_regions (TPU_REGIONS_TILES, text, frame);
  check_regions (TPU_REGIONS_ZONES, text, frame);
}

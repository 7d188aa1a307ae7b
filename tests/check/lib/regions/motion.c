/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What counts as motion. */

#include "support/tpu-test.h"

#include "regions/tpu-chooser.h"

#define WIDTH 640
#define HEIGHT 360
#define FRAME_TIME (40 * TPU_MILLISECOND)

typedef struct {
  TpuChooser *chooser;
  TpuRegionSettings *settings;
  GRand *rng;
  guint64 pts;
  gfloat gain, offset, noise;
  TpuRect thing; /* 60 levels brighter than what is behind it */
} Camera;

static void
camera_clear (Camera *camera)
{
  tpu_chooser_free (camera->chooser);
  tpu_region_settings_unref (camera->settings);
  g_rand_free (camera->rng);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Camera, camera_clear)

static Camera
camera_make (gint64 refresh)
{
  const TpuRegionOptions options = { TPU_REGIONS_MOTION, .motion_threshold = 10,
                                     .refresh = refresh };

  return (Camera){ tpu_chooser_new (), tpu_region_settings_new (&options, NULL, NULL, NULL, NULL),
                   g_rand_new_with_seed (1), .gain = 1 };
}

/* Returns: the region of the next frame; an empty one if there is none */
static TpuRect
shoot (Camera *camera)
{
  static guint8 pixels[WIDTH * HEIGHT];
  const TpuImage image = { TPU_PIXELS_GRAY8, WIDTH,     HEIGHT,
                           { pixels },       { WIDTH }, .full_range = TRUE };
  const TpuRect all = { 0, 0, WIDTH, HEIGHT }, *thing = &camera->thing;
  const TpuScene scene = {
    all, all, camera->pts, .is_due = TRUE, .image = &image, .input_width = 96, .input_height = 96
  };
  g_autoptr (TpuRegionSet) chosen = NULL;

  for (guint y = 0; y < HEIGHT; y++) {
    for (guint x = 0; x < WIDTH; x++) {
      gboolean is_thing = x - thing->x < thing->width && y - thing->y < thing->height;
      gfloat level = (40 + (x / 40 * 37 + y / 30 * 53) % 110 + 60 * is_thing) * camera->gain;

      if (camera->noise > 0)
        level += g_rand_double_range (camera->rng, -camera->noise, camera->noise);
      pixels[y * WIDTH + x] = CLAMP (level + camera->offset, 0, 255);
    }
  }
  chosen = tpu_chooser_choose (camera->chooser, camera->settings, &scene);
  if (camera->pts != G_MAXUINT64)
    camera->pts += FRAME_TIME;
  fail_unless (chosen->regions->len <= 1);
  return chosen->regions->len ? g_array_index (chosen->regions, TpuRegion, 0).rect : (TpuRect){ 0 };
}

static guint
count_looks (Camera *camera, guint frames)
{
  guint count = 0;

  for (guint i = 0; i < frames; i++)
    count += shoot (camera).width > 0;
  return count;
}

static void
assert_zooms_in (Camera *camera)
{
  const TpuRect region = shoot (camera), *thing = &camera->thing;

  fail_unless (region.width > 0 && region.width < WIDTH / 2, "the region is %u wide", region.width);
  fail_unless (region.x <= thing->x && region.x + region.width >= thing->x + thing->width);
  fail_unless (region.y <= thing->y && region.y + region.height >= thing->y + thing->height);
}

GST_START_TEST (test_heavy_noise_is_not_motion_and_does_not_hide_it)
{
  g_auto (Camera) camera = camera_make (-1);

  camera.noise = 40;
  count_looks (&camera, 16);
  fail_unless_equals_int (count_looks (&camera, 20), 0);
  camera.thing = (TpuRect){ 300, 100, 16, 24 };
  assert_zooms_in (&camera);
}
GST_END_TEST;

GST_START_TEST (test_a_sudden_change_of_light_costs_one_look)
{
  static const gfloat lights[][2] = { { 1.6f, 0 }, { 0.4f, 0 }, { 0.4f, 70 }, { 1, 0 } };
  g_auto (Camera) camera = camera_make (-1);

  shoot (&camera);
  for (guint i = 0; i < G_N_ELEMENTS (lights); i++) {
    camera.gain = lights[i][0];
    camera.offset = lights[i][1];
    fail_unless_equals_int (shoot (&camera).width, WIDTH);
    fail_unless_equals_int (count_looks (&camera, 5), 0);
  }
  camera.thing = (TpuRect){ 10, 300, 16, 24 };
  assert_zooms_in (&camera);
}
GST_END_TEST;

GST_START_TEST (test_flicker_and_dusk_are_not_motion)
{
  g_auto (Camera) camera = camera_make (-1);
  guint looks = 0;

  shoot (&camera);
  for (guint i = 0; i < 20; i++) {
    camera.gain = i % 2 ? 1.12f : 0.88f;
    fail_unless_equals_int (shoot (&camera).width, 0);
  }
  for (guint i = 0; i < 100; i++) {
    camera.gain = 1 - i / 200.0f;
    looks += count_looks (&camera, 1);
  }
  fail_unless (looks <= 3, "%u looks", looks);
}
GST_END_TEST;

GST_START_TEST (test_a_slow_thing_is_followed_and_one_that_stops_is_let_go)
{
  g_auto (Camera) camera = camera_make (-1);

  shoot (&camera);
  camera.thing = (TpuRect){ 200, 100, 20, 40 };
  for (guint i = 0; i < 60; i++) {
    camera.thing.x += i % 4 == 0;
    assert_zooms_in (&camera);
  }
  fail_unless (count_looks (&camera, 30) < 8);
}
GST_END_TEST;

GST_START_TEST (test_a_thing_that_fills_the_frame_is_not_taken_for_noise)
{
  g_auto (Camera) camera = camera_make (-1);

  count_looks (&camera, 3);
  for (guint i = 0; i < 6; i++) {
    camera.thing = (TpuRect){ i % 2 * 320, 0, 320, HEIGHT };
    fail_unless (shoot (&camera).width >= 320);
  }
}
GST_END_TEST;

GST_START_TEST (test_frames_without_timestamps_are_refreshed_too)
{
  g_auto (Camera) camera = camera_make (TPU_SECOND * 3 / 10);

  camera.pts = G_MAXUINT64;
  fail_unless_equals_int (count_looks (&camera, 30), 3);
}
GST_END_TEST;

TEST_SUITE (motion, test_heavy_noise_is_not_motion_and_does_not_hide_it,
            test_a_sudden_change_of_light_costs_one_look, test_flicker_and_dusk_are_not_motion,
            test_a_slow_thing_is_followed_and_one_that_stops_is_let_go,
            test_a_thing_that_fills_the_frame_is_not_taken_for_noise,
            test_frames_without_timestamps_are_refreshed_too)

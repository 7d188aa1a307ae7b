/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times video-direction beside the plain conversion of the same 1080p NV12 frames, which come from
 * a ring too large for the caches. A turned tensor must first hold the plain one's values. */

#include "regions/tpu-view.h"
#include "tpu-bench-report.h"
#include "tpu-bench-turns.h"

#include <stdlib.h>
#include <string.h>

#define WIDTH 1920
#define HEIGHT 1080
#define FRAME_SIZE ((gsize) WIDTH * HEIGHT * 3 / 2)
#define N_FRAMES 80

static const struct {
  const gchar *name;
  guint side;
  TpuDataType type;
  gboolean planar;
  TpuFit fit;
} inputs[] = {
  { "640x640 float, letterboxed", 640, TPU_TYPE_FLOAT32, TRUE, TPU_FIT_LETTERBOX },
  { "416x416 interleaved float, letterboxed", 416, TPU_TYPE_FLOAT32, FALSE, TPU_FIT_LETTERBOX },
  { "320x320 uint8, stretched", 320, TPU_TYPE_UINT8, FALSE, TPU_FIT_STRETCH },
};

static const struct {
  const gchar *name;
  TpuTurn turn;
} directions[] = {
  { "90r", TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_X },
  { "180", TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y },
};

typedef struct {
  TpuView views[2]; /* turned, and plain */
  TpuTensorPool *pools[2];
  TpuLayer layer;
  const guint8 *ring;
  guint frame;
} Race;

static TpuTensor *
convert (const Race *race, guint contender)
{
  const guint8 *pixels = race->ring + race->frame * FRAME_SIZE;
  const TpuImage image = { TPU_PIXELS_NV12,  WIDTH,
                           HEIGHT,           { pixels, pixels + WIDTH * HEIGHT },
                           { WIDTH, WIDTH }, .kr = 0.299f,
                           .kb = 0.114f,     .cached = TRUE };

  return tpu_view_convert (&race->views[contender], &image, &race->layer, race->pools[contender],
                           NULL);
}

static void
take_turn (guint contender, gpointer user_data)
{
  Race *race = user_data;

  race->frame = (race->frame + 1) % N_FRAMES;
  tpu_tensor_unref (convert (race, contender));
}

static gboolean
agree (const Race *race)
{
  g_autoptr (TpuTensor) turned = convert (race, 0), plain = convert (race, 1);
  const TpuConvertSpec *spec = &race->views[0].spec;
  gsize side = spec->width, size = tpu_data_type_size (spec->type) * (spec->planar ? 1 : 3);

  for (gsize i = 0; i < plain->size / size; i++) {
    gsize x = i % side, y = i / side % side;
    gsize from = race->views[0].turn & TPU_TURN_TRANSPOSE ? (side - 1 - x) * side + y
                                                          : side * side - 1 - (y * side + x);

    from += i - i % (side * side);
    if (memcmp ((guint8 *) turned->data + i * size, (guint8 *) plain->data + from * size, size) !=
        0)
      return FALSE;
  }
  return TRUE;
}

static gboolean
measure (const guint8 *ring, guint input, guint direction, guint n_rounds)
{
  const guint side = inputs[input].side;
  const gfloat std = inputs[input].type == TPU_TYPE_UINT8 ? 1 : 255;
  const TpuConvertSpec spec = { .width = side,
                                .height = side,
                                .channels = 3,
                                .planar = inputs[input].planar,
                                .type = inputs[input].type,
                                .fit = inputs[input].fit,
                                .pad = 114,
                                .filter = TPU_FILTER_BILINEAR,
                                .order = TPU_ORDER_RGB,
                                .std = { std, std, std } };
  const TpuRect all = { 0, 0, WIDTH, HEIGHT };
  Race race = { { tpu_view_make (&spec, &all, directions[direction].turn, 1),
                  tpu_view_make (&spec, &all, TPU_TURN_NONE, 1) },
                { tpu_tensor_pool_new (), tpu_tensor_pool_new () },
                { "x", spec.type, .shape = { 1, { 3 * side * side } } },
                .ring = ring };
  g_autofree gchar *figure =
      g_strdup_printf ("%s to %s", directions[direction].name, inputs[input].name);
  gboolean agreed = agree (&race);

  if (agreed) {
    g_autofree gdouble *times = tpu_bench_take_turns (2, n_rounds, NULL, take_turn, &race);

    tpu_bench_report (&(TpuBenchRow){ figure, "gst-tpu", "ms", times, .n_samples = n_rounds });
    tpu_bench_report (
        &(TpuBenchRow){ figure, "unturned", "ms", times + n_rounds, n_rounds, .at_most = 1.5 });
  } else {
    g_printerr ("%s: not timed, since the tensors differ\n", figure);
  }
  for (guint i = 0; i < 2; i++)
    tpu_tensor_pool_unref (race.pools[i]);
  return agreed;
}

int
main (int argc, char **argv)
{
  gint n_rounds = argc == 3 && g_str_equal (argv[1], "--rounds") ? atoi (argv[2]) : 101;
  g_autofree guint8 *ring = g_malloc_n (N_FRAMES, FRAME_SIZE);
  gboolean agreed = TRUE;

  for (gsize i = 0; i < FRAME_SIZE; i++)
    ring[i] = g_random_int ();
  for (gsize i = 1; i < N_FRAMES; i++)
    memcpy (ring + i * FRAME_SIZE, ring, FRAME_SIZE);
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++) {
    for (guint j = 0; j < G_N_ELEMENTS (directions); j++)
      agreed &= measure (ring, i, j, MAX (n_rounds, 1));
  }
  return agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}

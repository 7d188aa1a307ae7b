/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times conversions beside libyuv, OpenCV, videoconvertscale and the memory traffic alone.
 *
 * Every order of every peer must first give our tensor, and a trial picks each peer's fastest. Then
 * they take turns on one tensor, each turn on the next frame of a ring too large for the caches.
 * Frames are in system memory. Unless a case says otherwise, all of them leave the letterbox bars
 * as they are. */

#include "convert.h"

#include "../check/lib/convert/tpu-test-kernels.h"
#include "convert/tpu-convert-private.h"
#include "tpu-bench-report.h"
#include "tpu-bench-turns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RING_SIZE ((gsize) 256 << 20)
#define N_TRIAL_ROUNDS 9
#define MAX_ORDERS 4

/* The mean difference allowed, in 0..255 units. The peers round each step, and some truncate. */
#define TOLERANCE 3.5

typedef enum {
  FLOATS,
  FLOATS_AND_BARS,
  FLOATS_FROM_DEVICE, /* from ordinary memory, but with the care that a device's needs */
  BYTES,
  CROPS,
} Output;

typedef struct {
  const gchar *source;
  TpuPixelFormat format;
  guint height, side;
  Output output;
  TpuFilter filter;
  gdouble of_libyuv, of_floor; /* targets: the most that our time may be, as a share of theirs */
} Case;

#define FROM(name, format, height) name " " #format, TPU_PIXELS_##format, height

static const Case cases[] = {
  { FROM ("1080p", NV12, 1080), 640, FLOATS, TPU_FILTER_BILINEAR, 0.5, 0 },
  { FROM ("1080p", NV12, 1080), 416, FLOATS, TPU_FILTER_BILINEAR, 0.5, 0 },
  { FROM ("1080p", NV12, 1080), 320, BYTES, TPU_FILTER_BILINEAR, 0.5, 0 },
  { FROM ("4K", NV12, 2160), 640, FLOATS, TPU_FILTER_BILINEAR, 0, 1.25 },
  { FROM ("1080p", NV12, 1080), 640, FLOATS_AND_BARS, TPU_FILTER_BILINEAR, 0, 0 },
  { FROM ("1080p", NV12, 1080), 640, FLOATS_FROM_DEVICE, TPU_FILTER_BILINEAR, 0, 0 },
  { FROM ("1080p", I420, 1080), 640, FLOATS, TPU_FILTER_BILINEAR, 1, 0 },
  { FROM ("1080p", YUY2, 1080), 640, FLOATS, TPU_FILTER_BILINEAR, 1, 0 },
  { FROM ("1080p", RGB, 1080), 640, FLOATS, TPU_FILTER_BILINEAR, 1, 0 },
  { FROM ("1080p", BGRX, 1080), 640, FLOATS, TPU_FILTER_BILINEAR, 1, 0 },
  { FROM ("1080p", NV12, 1080), 640, FLOATS, TPU_FILTER_AREA, 1, 0 },
  { FROM ("1080p", NV12, 1080), 416, FLOATS, TPU_FILTER_AREA, 1, 0 },
  { FROM ("1080p", NV12, 1080), 224, BYTES, TPU_FILTER_AREA, 1, 0 },
  { FROM ("1080p", I420, 1080), 416, FLOATS, TPU_FILTER_AREA, 1, 0 },
  { FROM ("4K", NV12, 2160), 224, BYTES, TPU_FILTER_AREA, 1, 2 },
  { FROM ("4K", NV12, 2160), 224, FLOATS, TPU_FILTER_AREA, 1, 2 },
  { FROM ("1080p", NV12, 1080), 224, CROPS, TPU_FILTER_BILINEAR, 0, 0 },
};

static TpuCpuFlags cpu_flags;

static gpointer
prepare_ours (const Task *task)
{
  return tpu_converter_new_for_cpu (cpu_flags);
}

static void
run_ours (gpointer state, const Task *task, guint region, gpointer tensor)
{
  (task->write_bars ? tpu_converter_run : tpu_converter_run_keeping_bars) (
      state, &task->image, &task->spec, &task->placements[region], tensor);
}

static const Order our_orders[] = {
  { NULL, prepare_ours, run_ours, (GDestroyNotify) tpu_converter_free },
  { NULL },
};
#ifndef HAVE_LIBYUV
const Order libyuv_orders[] = { { NULL } };
#endif
#ifndef HAVE_OPENCV
const Order opencv_orders[] = { { NULL } };
#endif

static const struct {
  const gchar *name;
  const Order *orders;
} contenders[] = {
  { "gst-tpu", our_orders },
  { "floor", floor_orders },
  { "libyuv", libyuv_orders },
  { "OpenCV", opencv_orders },
  { "videoconvertscale", gstreamer_orders },
};

typedef struct {
  const Order *order;
  gpointer state;
} Entrant;

typedef struct {
  Task task; /* on the ring's first frame */
  gsize frame_size, tensor_size;
  guint8 *tensors;
  guint frame, n_frames;
  const Entrant *entrants; /* those that are taking turns */
} Race;

/* Boxes of people and cars, near and far: most are enlarged along one side at least. */
static TpuRect
make_crop (GRand *rng, const TpuImage *image)
{
  TpuRect crop = { .width = 2 * g_rand_int_range (rng, 24, 200) };

  crop.height = 2 * g_rand_int_range (rng, 40, 260);
  crop.x = 2 * g_rand_int_range (rng, 0, (image->width - crop.width) / 2);
  crop.y = 2 * g_rand_int_range (rng, 0, (image->height - crop.height) / 2);
  return crop;
}

static Task
make_task (const Case *c)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  gboolean bytes = c->output == BYTES, crops = c->output == CROPS;
  gfloat std = bytes ? 1 : 255;
  Task task = {
    .image = { .format = c->format,
               .width = c->height * 16 / 9,
               .height = c->height,
               .kr = 0.299f,
               .kb = 0.114f,
               .full_range = tpu_pixel_layout_get (c->format)->model == TPU_COLOUR_RGB,
               .cosited_x = TRUE,
               .cached = c->output != FLOATS_FROM_DEVICE },
    .spec = { .width = c->side,
              .height = c->side,
              .channels = 3,
              .planar = !bytes,
              .type = bytes ? TPU_TYPE_UINT8 : TPU_TYPE_FLOAT32,
              .fit = bytes || crops ? TPU_FIT_STRETCH : TPU_FIT_LETTERBOX,
              .pad = 114,
              .filter = c->filter,
              .order = TPU_ORDER_RGB,
              .std = { std, std, std } },
    .n_regions = crops ? MAX_REGIONS : 1,
    .write_bars = c->output == FLOATS_AND_BARS,
  };

  for (guint i = 0; i < task.n_regions; i++) {
    const TpuRect region =
        crops ? make_crop (rng, &task.image) : (TpuRect){ 0, 0, task.image.width, c->height };

    task.placements[i] = tpu_convert_place (&task.spec, &region);
  }
  return task;
}

/* Lays @image out at @memory, and draws slow waves on it, so that the filters' differences do not
 * show. Returns: its size */
static gsize
paint (TpuImage *image, guint8 *memory)
{
  const TpuPixelLayout *layout = tpu_pixel_layout_get (image->format);
  gsize size = 0, start = 0;

  for (guint i = 0; i < layout->n_groups; i++) {
    const TpuSampleGroup *group = &layout->groups[i];
    guint width = image->width >> group->half_x, height = image->height >> group->half_y;
    gsize stride = width * group->step;

    if (!image->planes[group->plane]) {
      start = size;
      size += stride * height;
      image->planes[group->plane] = memory + start;
      image->strides[group->plane] = stride;
    }
    for (guint c = 0; c < group->n_components; c++) {
      guint8 *samples = memory + start + group->offsets[c];
      guint k = group->components[c];

      for (gsize n = 0; n < width * height; n++) {
        gfloat phase = (gfloat) n / (width * height) * 9 + (gfloat) (n % width) / width * (5 + k);

        samples[n * group->step] = 128 + (k == 0 ? 80 : 25) * sinf (phase + 2 * k);
      }
    }
  }
  return size;
}

static void
take_turn (guint index, gpointer user_data)
{
  Race *race = user_data;
  const Entrant *entrant = &race->entrants[index];
  Task task = race->task;

  race->frame = (race->frame + 1) % race->n_frames;
  for (guint plane = 0; plane < 3 && task.image.planes[plane]; plane++)
    task.image.planes[plane] += race->frame * race->frame_size;
  for (guint i = 0; i < task.n_regions; i++)
    entrant->order->run (entrant->state, &task, i, race->tensors + i * race->tensor_size);
}

/* Returns: (transfer full): the tensors that @entrant makes, bars and all */
static gpointer
convert_once (const Race *race, const Entrant *entrant)
{
  guint8 *tensors = g_malloc0 (race->task.n_regions * race->tensor_size);
  Task task = race->task;

  task.write_bars = task.spec.fit == TPU_FIT_LETTERBOX;
  for (guint i = 0; i < task.n_regions; i++)
    entrant->order->run (entrant->state, &task, i, tensors + i * race->tensor_size);
  return tensors;
}

/* Returns: the mean difference between two entrants' pictures, in 0..255 units */
static gdouble
compare (const Race *race, const Entrant *one, const Entrant *other)
{
  const Task *task = &race->task;
  const TpuRect *target = &task->placements[0].target;
  g_autofree gpointer a = convert_once (race, one), b = convert_once (race, other);
  gdouble sum = 0;

  for (gsize i = 0; i < task->n_regions * task->spec.width * task->spec.height * 3; i++) {
    if (task->spec.type == TPU_TYPE_UINT8)
      sum += abs (((guint8 *) a)[i] - ((guint8 *) b)[i]);
    else
      sum += fabsf (((gfloat *) a)[i] - ((gfloat *) b)[i]) * task->spec.std[0];
  }
  return sum / (task->n_regions * target->width * target->height * 3);
}

/* Sets @best to the fastest of @orders, and checks each against @ours, if that is given.
 * Returns: FALSE if one of them differs */
static gboolean
choose_order (Race *race, const Order *orders, const Entrant *ours, Entrant *best)
{
  Entrant entrants[MAX_ORDERS];
  g_autofree gdouble *times = NULL;
  gboolean agreed = TRUE;
  guint n = 0, fastest = 0;

  for (const Order *order = orders; order->prepare; order++) {
    gdouble difference;

    entrants[n] = (Entrant){ order, order->prepare (&race->task) };
    if (!entrants[n].state)
      continue;
    difference = ours ? compare (race, ours, &entrants[n]) : 0;
    if (!(difference <= TOLERANCE)) {
      g_printerr ("'%s' gives a tensor %.2f levels from ours\n", order->steps, difference);
      agreed = FALSE;
    }
    n++;
  }
  race->entrants = entrants;
  times = tpu_bench_take_turns (n > 1 ? n : 0, N_TRIAL_ROUNDS, NULL, take_turn, race);
  race->entrants = NULL;
  for (guint i = 0; n > 1 && i < n * N_TRIAL_ROUNDS; i++)
    fastest = times[i] < times[fastest] ? i : fastest;

  for (guint i = 0; i < n; i++) {
    if (i == fastest / N_TRIAL_ROUNDS)
      *best = entrants[i];
    else
      entrants[i].order->free (entrants[i].state);
  }
  return agreed;
}

static void
report (const Case *c, const gchar *figure, const Entrant *entrants, const gdouble *times,
        guint n_rounds)
{
  for (guint i = 0; i < G_N_ELEMENTS (contenders); i++) {
    const Order *orders = contenders[i].orders;
    TpuBenchRow row = { figure, contenders[i].name, "ms", .note = "not installed" };

    if (orders->prepare) {
      row.samples = times;
      row.n_samples = n_rounds;
      row.at_most = orders == libyuv_orders  ? c->of_libyuv
                    : orders == floor_orders ? c->of_floor
                                             : 0;
      row.note = orders == our_orders ? kernels_name (cpu_flags) : entrants->order->steps;
      times += n_rounds;
      entrants++;
    }
    tpu_bench_report (&row);
  }
}

/* Returns: FALSE if the tensors disagree, in which case nothing is timed */
static gboolean
measure (const Case *c, const gchar *figure, guint8 *ring, gboolean cached, guint n_rounds)
{
  Race race = { .task = make_task (c) };
  Entrant entrants[G_N_ELEMENTS (contenders)] = { 0 };
  gboolean agreed = TRUE;
  guint n = 0;

  race.frame_size = paint (&race.task.image, ring);
  race.n_frames = cached ? 1 : RING_SIZE / MAX (race.frame_size, 1);
  for (guint i = 1; i < race.n_frames; i++)
    memcpy (ring + i * race.frame_size, ring, race.frame_size);
  race.tensor_size = c->side * c->side * 3 * tpu_data_type_size (race.task.spec.type);
  race.tensors = g_aligned_alloc0 (race.task.n_regions, race.tensor_size, 64);

  for (guint i = 0; i < G_N_ELEMENTS (contenders); i++) {
    const Order *orders = contenders[i].orders;
    gboolean is_peer = orders != our_orders && orders != floor_orders;

    if (orders->prepare)
      agreed &= choose_order (&race, orders, is_peer ? &entrants[0] : NULL, &entrants[n++]);
  }
  if (agreed) {
    g_autofree gdouble *times = NULL;

    race.entrants = entrants;
    times = tpu_bench_take_turns (n, n_rounds, NULL, take_turn, &race);
    report (c, figure, entrants, times, n_rounds);
  } else {
    g_printerr ("%s: not timed\n", figure);
  }
  for (guint i = 0; i < n; i++)
    entrants[i].order->free (entrants[i].state);
  g_aligned_free (race.tensors);
  return agreed;
}

static gchar *
describe (const Case *c, gboolean cached)
{
  static const gchar *const outputs[] = {
    [FLOATS] = "float, letterboxed",
    [FLOATS_AND_BARS] = "float, bars written",
    [FLOATS_FROM_DEVICE] = "float, rows copied first",
    [BYTES] = "uint8, stretched",
    [CROPS] = "float, 16 crops",
  };

  return g_strdup_printf ("%s to %ux%u %s%s%s", c->source, c->side, c->side, outputs[c->output],
                          c->filter == TPU_FILTER_AREA ? ", area" : "", cached ? ", cached" : "");
}

int
main (int argc, char **argv)
{
  gboolean plain = FALSE, cached = FALSE, agreed = TRUE;
  gint n_rounds = 101;
  g_autofree gchar *only = NULL;
  const GOptionEntry entries[] = {
    { "rounds", 0, 0, G_OPTION_ARG_INT, &n_rounds, "Time each contender N times", "N" },
    { "only", 0, 0, G_OPTION_ARG_STRING, &only, "Run the cases whose name has TEXT", "TEXT" },
    { "plain", 0, 0, G_OPTION_ARG_NONE, &plain, "Use our plain C kernels", NULL },
    { "cached", 0, 0, G_OPTION_ARG_NONE, &cached, "Convert one frame over and over", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("- time frame to tensor conversion");
  g_autoptr (GError) error = NULL;
  guint8 *ring;

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error) || n_rounds < 1) {
    g_printerr ("%s\n", error ? error->message : "--rounds must be 1 or more");
    return EXIT_FAILURE;
  }
  cpu_flags = plain ? 0 : tpu_cpu_get_flags ();

  ring = g_aligned_alloc (1, RING_SIZE, 64);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *figure = describe (&cases[i], cached);

    if (!only || strstr (figure, only))
      agreed &= measure (&cases[i], figure, ring, cached, n_rounds);
  }
  g_aligned_free (ring);
  return agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}

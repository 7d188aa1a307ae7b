/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Times decoding, suppression included, beside a vectorised loop that only reads the tensor.
 *
 * The tensors are made up: low noise, and for a detector 20 objects that 10 boxes each compete for.
 * What was planted must be what is decoded. Before each turn the tensor is written anew, which
 * leaves it in the caches as a model would. */

#include "../check/support/tpu-test-attributes.h"
#include "decode/tpu-decoder.h"
#include "tpu-bench-report.h"
#include "tpu-bench-turns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 640
#define N_OBJECTS 20
#define N_RIVALS 10
#define N_SEGMENTS 4

typedef struct Case Case;

struct Case {
  const gchar *name, *family;
  TpuDataType type;
  TpuShape shape;
  void (*plant) (TpuTensor *tensor, const Case *c);
  gboolean (*check) (const TpuResults *results);
  gdouble of_reading; /* the target */
};

typedef struct {
  TpuDecoder *decoder;
  TpuTensor *tensor;
  gpointer original;
  volatile guint64 bits;
} Race;

/* Bytes hold 0..1. */
static void
put (TpuTensor *tensor, gsize at, gfloat value)
{
  if (tensor->layer.type == TPU_TYPE_FLOAT32)
    ((gfloat *) tensor->data)[at] = value;
  else
    ((gint8 *) tensor->data)[at] = lroundf (value * 255) - 128;
}

static void
plant_objects (TpuTensor *tensor, const Case *c)
{
  gboolean planar = c->shape.dims[1] < c->shape.dims[2];
  gsize n_rows = c->shape.dims[planar ? 2 : 1], n_columns = c->shape.dims[planar ? 1 : 2];
  gsize row_step = planar ? 1 : n_columns, column_step = planar ? n_rows : 1;
  gfloat unit = c->type == TPU_TYPE_FLOAT32 ? SIDE : 1;

  for (guint i = 0; i < N_OBJECTS * N_RIVALS; i++) {
    guint object = i / N_RIVALS, rival = i % N_RIVALS, across = object % 5, down = object / 5;
    gsize row = object * (n_rows / N_OBJECTS) + rival % 3 + rival / 3 * 80;
    const gfloat box[4] = { 0.1f + 0.2f * across, 0.1f + 0.2f * down, 0.15f + 0.002f * rival,
                            0.15f };

    for (guint k = 0; k < 4; k++)
      put (tensor, row * row_step + k * column_step, box[k] * unit);
    if (n_columns == 85)
      put (tensor, row * row_step + 4 * column_step, 1);
    put (tensor, row * row_step + (n_columns - 80 + 4 * object) * column_step,
         0.95f - 0.01f * object - 0.02f * (i * 7 % N_RIVALS));
  }
}

static gboolean
check_objects (const TpuResults *results)
{
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);

    if (object->what.index != 4 * (gint) i ||
        fabsf (object->what.score - (0.95f - 0.01f * i)) > 0.005f ||
        fabsf (object->box.x - SIDE * (0.025f + 0.2f * (i % 5))) > 3)
      return FALSE;
  }
  return results->objects->len == N_OBJECTS;
}

/* Upright stripes, of classes 0, 5, 10 and so on. */
static void
plant_segments (TpuTensor *tensor, const Case *c)
{
  gsize width = c->shape.dims[2];

  for (gsize cell = 0; cell < c->shape.dims[1] * width; cell++)
    put (tensor, cell * c->shape.dims[3] + cell % width * N_SEGMENTS / width * 5, 0.9f);
}

static gboolean
check_segments (const TpuResults *results)
{
  for (guint i = 0; i < count_of (results, SEGMENTS); i++) {
    const TpuClass *what = &segment_of (results, i)->what;

    if (what->index % 5 != 0 || fabsf (what->score * N_SEGMENTS - 1) > 0.02f)
      return FALSE;
  }
  return count_of (results, SEGMENTS) == N_SEGMENTS;
}

static void
plant_class (TpuTensor *tensor, const Case *c)
{
  put (tensor, 700, 0.9f);
}

static gboolean
check_class (const TpuResults *results)
{
  return count_of (results, CLASSES) > 0 && class_of (results, 0)->index == 700;
}

#define SHAPE(...)                                                                                 \
  {                                                                                                \
    .rank = G_N_ELEMENTS (((gint64[]){ __VA_ARGS__ })), .dims = { __VA_ARGS__ }                    \
  }

static const Case cases[] = {
  { "YOLOv8", "yolov8", TPU_TYPE_FLOAT32, SHAPE (1, 84, 8400), plant_objects, check_objects, 1.5 },
  { "YOLOv8", "yolov8", TPU_TYPE_INT8, SHAPE (1, 84, 8400), plant_objects, check_objects, 0 },
  { "YOLOv8", "yolov8", TPU_TYPE_FLOAT32, SHAPE (1, 8400, 84), plant_objects, check_objects, 0 },
  { "YOLOv5", "yolov5", TPU_TYPE_FLOAT32, SHAPE (1, 25200, 85), plant_objects, check_objects, 0 },
  { "DeepLab", "segmentation", TPU_TYPE_FLOAT32, SHAPE (1, 257, 257, 21), plant_segments,
    check_segments, 0 },
  { "a classifier", "classification", TPU_TYPE_FLOAT32, SHAPE (1, 1000), plant_class, check_class,
    0 },
};

#ifdef __x86_64__
__attribute__ ((target_clones ("avx2", "default")))
#endif
static guint64
read_words (const guint64 *words, gsize n)
{
  guint64 bits = 0;

#pragma GCC unroll 4
  for (gsize i = 0; i < n; i++)
    bits ^= words[i];
  return bits;
}

static TpuResults *
decode (const Race *race)
{
  return tpu_decoder_decode (race->decoder, &race->tensor, &(TpuBox){ 0, 0, SIDE, SIDE },
                             &(TpuDecodeSettings){ .threshold = -1, .iou_threshold = -1 }, NULL);
}

static void
write_tensor (guint contender, gpointer user_data)
{
  Race *race = user_data;

  /* Rows at a time, since one large memcpy() may pass the caches by. */
  for (gsize at = 0; at < race->tensor->size; at += 1024) {
    memcpy ((guint8 *) race->tensor->data + at, (guint8 *) race->original + at,
            MIN (race->tensor->size - at, 1024));
  }
}

static void
take_turn (guint contender, gpointer user_data)
{
  Race *race = user_data;

  if (contender == 0)
    tpu_results_unref (decode (race));
  else
    race->bits = read_words (race->tensor->data, race->tensor->size / sizeof (guint64));
}

static GPtrArray *
run_trial (TpuTensor *input, gpointer tensor, GError **error)
{
  GPtrArray *outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);

  g_ptr_array_add (outputs, tpu_tensor_ref (tensor));
  return outputs;
}

static TpuDecoder *
open_decoder (const Case *c, TpuTensor *tensor, GError **error)
{
  const TpuLayer input = { .name = "images",
                           .type = TPU_TYPE_FLOAT32,
                           .shape = SHAPE (1, 3, SIDE, SIDE) };
  g_autoptr (GBytes) bytes = g_bytes_new_static ("no metadata", 11);
  g_auto (TpuSignature) signature = { 0 };

  tpu_signature_init (&signature);
  g_array_append_val (signature.inputs, input);
  g_array_append_val (signature.outputs, tensor->layer);
  return tpu_decoder_new (&(TpuDecoderSource){ .path = "made-up",
                                               .is_remote = TRUE,
                                               .name = g_intern_static_string ("made-up"),
                                               .bytes = bytes,
                                               .signature = &signature,
                                               .trial = run_trial,
                                               .trial_data = tensor,
                                               .family = c->family },
                          error);
}

/* Returns: FALSE if the results are wrong, in which case nothing is timed */
static gboolean
measure (const Case *c, const gchar *figure, guint n_rounds)
{
  const TpuLayer layer = {
    .name = "output", .type = c->type, .shape = c->shape, .scale = 1 / 255.0f, .zero_point = -128
  };
  g_autoptr (TpuTensor) tensor = tpu_tensor_new (NULL, &layer, NULL, NULL);
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  g_autoptr (TpuDecoder) decoder = NULL;
  g_autoptr (TpuResults) results = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree gpointer original = NULL;
  g_autofree gdouble *times = NULL;
  Race race;

  for (gsize i = 0; i < tensor->size / tpu_data_type_size (c->type); i++)
    put (tensor, i, g_rand_double_range (rng, 0, 0.01));
  c->plant (tensor, c);
  original = g_memdup2 (tensor->data, tensor->size);
  decoder = open_decoder (c, tensor, &error);
  race = (Race){ .decoder = decoder, .tensor = tensor, .original = original };
  results = decoder ? decode (&race) : NULL;
  if (!results || !c->check (results)) {
    g_printerr ("%s: not timed: %s\n", figure, error ? error->message : "the results are wrong");
    return FALSE;
  }

  times = tpu_bench_take_turns (2, n_rounds, write_tensor, take_turn, &race);
  tpu_bench_report (&(TpuBenchRow){ figure, "gst-tpu", "ms", times, .n_samples = n_rounds });
  tpu_bench_report (&(TpuBenchRow){ figure, "reading it", "ms", times + n_rounds, n_rounds,
                                    .at_most = c->of_reading });
  return TRUE;
}

int
main (int argc, char **argv)
{
  gboolean right = TRUE;
  gint n_rounds = 301;
  const GOptionEntry entries[] = {
    { "rounds", 0, 0, G_OPTION_ARG_INT, &n_rounds, "Time each contender N times", "N" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("- time the decoding of outputs");
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error) || n_rounds < 1) {
    g_printerr ("%s\n", error ? error->message : "--rounds must be 1 or more");
    return EXIT_FAILURE;
  }
  for (const Case *c = cases; c < cases + G_N_ELEMENTS (cases); c++) {
    g_autofree gchar *shape = tpu_shape_to_string (&c->shape);
    g_autofree gchar *figure =
        g_strdup_printf ("Decoding %s, %s %s", c->name, tpu_data_type_name (c->type), shape);

    right &= measure (c, figure, n_rounds);
  }
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

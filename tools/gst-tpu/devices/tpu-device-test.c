/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-device-test.h"

#include "base/tpu-clock.h"
#include "base/tpu-json-writer.h"
#include "tpu-report.h"

#define N_ROUNDS 2
#define MOST_REFERENCE_RUNS 20

typedef struct {
  TpuTestBed *bed;
  gboolean is_fp32;
  gboolean is_exact; /* the device is a chip that computes in integers, and so must repeat itself */
  gboolean varies;
  gchar *digests[TPU_N_SAMPLES]; /* of the latest outputs */
  GArray *differences;           /* (nullable): the worst TpuDifference of each output layer */
  gint64 time;                   /* the median of the latest round */
} Test;

static gdouble
to_milliseconds (gint64 nanoseconds)
{
  return (gdouble) nanoseconds / TPU_MILLISECOND;
}

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

static void
note_times (TpuRequest *request, GArray *times)
{
  const GArray *events = tpu_request_get_timing (request)->events;
  gint64 sum = 0;

  for (guint i = 0; i < events->len; i++) {
    const TpuEvent *event = &g_array_index (events, TpuEvent, i);
    gint64 time = event->completed - event->submitted;

    if (event->kind == TPU_EVENT_INFERENCE)
      sum += time;
    else
      tpu_report_say ("  cached the parameters in %.2f ms", to_milliseconds (time));
  }
  g_array_append_val (times, sum);
}

/* Returns: the median */
static gint64
say_times (GArray *times)
{
  gint64 median;

  g_array_sort (times, compare_times);
  median = g_array_index (times, gint64, times->len / 2);
  tpu_report_say ("  %u inferences: least %.2f ms, median %.2f ms, most %.2f ms", times->len,
                  to_milliseconds (g_array_index (times, gint64, 0)), to_milliseconds (median),
                  to_milliseconds (g_array_index (times, gint64, times->len - 1)));
  return median;
}

/* Opens the model as tpuinfer would, but with one instance. The first that opens shapes the inputs.
 * Returns: (transfer full) (nullable) */
static TpuVisionModel *
open_model (TpuTestBed *bed, TpuModelConfig config, GError **error)
{
  g_autoptr (TpuVisionModel) model = NULL;
  gint64 start = tpu_now ();

  config.instances = 1;
  if (!(model = tpu_vision_model_open_any (&config, &(TpuModelSettings){ .gives_tensors = TRUE },
                                           NULL, error)))
    return NULL;
  tpu_report_say ("  opened in %.0f ms", to_milliseconds (tpu_now () - start));
  for (guint i = 0; i < TPU_N_SAMPLES; i++) {
    if (!bed->samples[i].inputs &&
        !tpu_sample_make_inputs (&bed->samples[i], model, bed->shapes, i, error))
      return NULL;
  }
  return g_steal_pointer (&model);
}

gboolean
tpu_test_bed_load_reference (TpuTestBed *bed, const TpuModelConfig *config, GString *json,
                             GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (gint64));
  guint instances, threads;

  if (!(bed->reference = open_model (bed, *config, error)))
    return FALSE;
  tpu_model_get_counts (bed->reference->model, &instances, &threads);
  tpu_report_say ("  through %s, with threads=%u",
                  tpu_model_get_backend_name (bed->reference->model), threads);
  for (guint i = 0; i < MIN (bed->n_runs, MOST_REFERENCE_RUNS); i++) {
    g_autoptr (TpuRequest) request =
        tpu_sample_run (&bed->samples[i % TPU_N_SAMPLES], bed->reference, error);

    if (!request)
      return FALSE;
    note_times (request, times);
  }
  bed->reference_time = say_times (times);
  tpu_json_add_text (json, "backend", tpu_model_get_backend_name (bed->reference->model));
  tpu_json_add_unsigned (json, "threads", threads);
  tpu_json_add_integer (json, "median_ns", bed->reference_time);
  return TRUE;
}

void
tpu_test_bed_clear (TpuTestBed *bed)
{
  for (guint i = 0; i < TPU_N_SAMPLES; i++) {
    tpu_sample_clear (&bed->samples[i]);
    g_clear_pointer (&bed->digests[i], g_free);
  }
  g_clear_pointer (&bed->reference, tpu_vision_model_unref);
}

static gboolean
have_same_names_and_types (const GArray *a, const GArray *b)
{
  for (guint i = 0; i < a->len; i++) {
    const TpuLayer *layer = &g_array_index (a, TpuLayer, i);
    gint at = tpu_layers_find (b, layer->name);

    if (at < 0 || g_array_index (b, TpuLayer, at).type != layer->type)
      return FALSE;
  }
  return a->len == b->len;
}

static gboolean
check_layers (const GArray *own, const GArray *reference, GError **error)
{
  g_autofree gchar *here = tpu_layers_to_string (own), *there = tpu_layers_to_string (reference);

  if (have_same_names_and_types (own, reference))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
               "The model has %s here, and %s on the CPU. Give --reference the file that it was "
               "made from.",
               here, there);
  return FALSE;
}

/* Without a reference, a device is held to its own first outputs. */
static gboolean
learn (Test *test, TpuVisionModel *model, GError **error)
{
  TpuVisionModel *reference = test->bed->reference ? test->bed->reference : model;

  if (!check_layers (tpu_model_get_signature (model->model)->inputs,
                     tpu_model_get_signature (reference->model)->inputs, error) ||
      !check_layers (model->outputs, reference->outputs, error))
    return FALSE;
  for (guint i = 0; i < TPU_N_SAMPLES; i++) {
    if (!tpu_sample_learn (&test->bed->samples[i], reference, test->is_fp32, error))
      return FALSE;
  }
  test->differences = g_array_new (FALSE, TRUE, sizeof (TpuDifference));
  g_array_set_size (test->differences, reference->outputs->len);
  return TRUE;
}

static void
compare (Test *test, const TpuSample *sample, TpuRequest *request)
{
  for (guint i = 0; i < test->differences->len; i++) {
    TpuDifference *worst = &g_array_index (test->differences, TpuDifference, i);
    TpuExpectation expected = tpu_sample_expect (sample, i);
    TpuDifference difference = tpu_agreement_measure (
        &expected, tpu_request_get_output (request, expected.exact->layer.name, 0), test->is_fp32);

    worst->largest = MAX (worst->largest, difference.largest);
    worst->share = MAX (worst->share, difference.share);
  }
}

/* Takes the outputs that @request gave for sample @index. */
static gboolean
check_outputs (Test *test, TpuVisionModel *model, guint index, TpuRequest *request, GError **error)
{
  g_autoptr (GPtrArray) outputs = tpu_vision_model_get_outputs (model, request, 0, 0, NULL);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  gchar **first = &test->bed->digests[index], **latest = &test->digests[index];
  const gchar *digest;

  for (guint i = 0; i < outputs->len; i++) {
    const TpuTensor *output = outputs->pdata[i];

    g_checksum_update (checksum, output->data, (gssize) output->size);
  }
  digest = g_checksum_get_string (checksum);
  if (g_strcmp0 (*latest, digest) == 0)
    return TRUE;
  if (*latest)
    test->varies = TRUE;
  else
    tpu_report_say ("  outputs for input %u: %s", index, digest);
  g_free (*latest);
  *latest = g_strdup (digest);
  if (test->differences)
    compare (test, &test->bed->samples[index], request);
  if (!*first)
    *first = g_strdup (digest);
  if (!test->is_exact || g_str_equal (*first, digest))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "Input %u gave other outputs than before: %s.",
               index, digest);
  return FALSE;
}

/* Opens the device, runs the samples in turn, and closes it. */
static gboolean
run_round (Test *test, const TpuModelConfig *config, GError **error)
{
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (TpuVisionModel) model = open_model (test->bed, *config, error);

  if (!model || (!test->differences && (test->bed->reference || !test->is_exact) &&
                 !learn (test, model, error)))
    return FALSE;
  for (guint i = 0; i < test->bed->n_runs; i++) {
    guint index = i % TPU_N_SAMPLES;
    g_autoptr (TpuRequest) request = tpu_sample_run (&test->bed->samples[index], model, error);

    if (!request || !check_outputs (test, model, index, request, error)) {
      g_prefix_error (error, "Run %u: ", i + 1);
      return FALSE;
    }
    note_times (request, times);
  }
  test->time = say_times (times);
  return TRUE;
}

/* Whether output @index can show a fault at all: the answer to one sample must not pass as the
 * answer to the other. */
static gboolean
is_telling (const Test *test, guint index)
{
  TpuExpectation first = tpu_sample_expect (&test->bed->samples[0], index);
  TpuExpectation second = tpu_sample_expect (&test->bed->samples[1], index);

  return tpu_agreement_measure (&first, second.exact, test->is_fp32).share > 1 ||
         tpu_agreement_measure (&second, first.exact, test->is_fp32).share > 1;
}

static gboolean
judge_layers (const Test *test, GString *json, GError **error)
{
  g_autoptr (GString) wrong = g_string_new (NULL);
  gboolean any_tells = FALSE;

  tpu_json_begin_list (json, "layers");
  for (guint i = 0; i < test->differences->len; i++) {
    const TpuDifference *difference = &g_array_index (test->differences, TpuDifference, i);
    const TpuLayer *layer = &tpu_sample_expect (&test->bed->samples[0], i).exact->layer;
    g_autofree gchar *shown = tpu_layer_to_string (layer);
    gboolean differs = difference->share > 1, tells = differs || is_telling (test, i);
    const gchar *verdict = differs ? "differs" : tells ? "agrees" : "undecided";

    any_tells |= tells;
    if (differs)
      g_string_append_printf (wrong, "%s'%s'", wrong->len > 0 ? ", " : "", layer->name);
    tpu_report_say ("  %s: %s; off by at most %.3g, and by %.2f of the tolerance", shown, verdict,
                    difference->largest, difference->share);
    tpu_json_begin_object (json, NULL);
    tpu_json_add_text (json, "name", layer->name);
    tpu_json_add_text (json, "verdict", verdict);
    tpu_json_add_float (json, "largest_difference", (gfloat) difference->largest, 3);
    tpu_json_add_float (json, "share_of_tolerance", (gfloat) difference->share, 3);
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
  if (!any_tells)
    tpu_report_say ("  note: this model cannot show that the results are right. Try another.");
  if (wrong->len > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "The results in %s differ from %s.",
                 wrong->str, test->bed->reference ? "the CPU's" : "its own first ones");
  return wrong->len == 0;
}

static gboolean
conclude (const Test *test, GString *json, GError **error)
{
  tpu_json_add_integer (json, "median_ns", test->time);
  tpu_json_add_flag (json, "repeats", !test->varies);
  if (test->bed->reference)
    tpu_report_say ("  %.3g times the CPU's speed",
                    (gdouble) test->bed->reference_time / (gdouble) MAX (test->time, 1));
  if (test->varies)
    tpu_report_say ("  note: the outputs for one input vary from run to run");
  if (g_strcmp0 (test->digests[0], test->digests[1]) == 0)
    tpu_report_say ("  note: both inputs gave the same outputs");
  if (!test->differences || !(test->bed->reference || test->varies))
    return TRUE;
  return judge_layers (test, json, error);
}

gboolean
tpu_device_test (TpuTestBed *bed, const TpuTarget *target, const TpuModelConfig *config,
                 gboolean is_fp32, GString *json, GError **error)
{
  Test test = { bed, is_fp32, .is_exact = target->backend->accelerator != NULL };
  TpuModelConfig own = *config;
  gboolean ok = TRUE;

  /* A decoder's trial run would cache the chip's parameters where the report does not see it. */
  if (test.is_exact)
    own.decoder = "none";
  /* The second round finds the device as the first one left it. */
  tpu_report_begin_log (target->backend->name);
  for (guint round = 0; ok && round < N_ROUNDS; round++)
    ok = run_round (&test, &own, error);
  tpu_report_end_log ();
  ok = ok && conclude (&test, json, error);
  for (guint i = 0; i < TPU_N_SAMPLES; i++)
    g_free (test.digests[i]);
  g_clear_pointer (&test.differences, g_array_unref);
  return ok;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a whole pipeline adds to ONNX Runtime, which is called here with nothing of ours between: in
 * CPU time, in large allocations, and while idle. */

#include "../tpu-bench-report.h"
#include "onnxruntime/tpu-ort-slots.h"
#include "tpu-test-allocations.h"

#include <gmodule.h>
#include <gst/tpu/tpu.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The bare runtime runs the file as it is. */
#define AS_EXPORTED "backend=onnxruntime input-size=model"
#define FIGURE "CPU time for a decoded 1080p frame, to JSON"
#define FRAME_CAPS "video/x-raw,format=NV12,width=1920,height=1080,pixel-aspect-ratio=1/1"
#define N_FRAMES 48 /* more than a cache holds */
#define FRAMES_A_TURN 6
#define WARM_UP 3
#define LARGE (256 * 1024)
#define IDLE_SECONDS 3

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define DECLARE_SLOT(position, result, name, parameters) result (*name) parameters;
#define FILL_SLOT(position, result, name, parameters) ort.name = (gpointer) slots[position];
#define DECLARE_CONSTANT(name, value) name = (value),
#define DECLARE_TYPE(ours, theirs, value) ORT_##ours = (value),

enum {
  TPU_ORT_CONSTANTS (DECLARE_CONSTANT) TPU_ORT_ELEMENT_TYPES (DECLARE_TYPE)
};

static struct {
  TPU_ORT_SLOTS (DECLARE_SLOT)
} ort;

typedef struct {
  const gchar *version;
  OrtSession *session;
  char *names[2]; /* of the input and the output */
  OrtValue *values[2];
} Bare;

typedef struct {
  GstElement *pipeline, *source, *sink;
  guint n_frames;
} Pipeline;

G_GNUC_NORETURN static void
die (const gchar *message)
{
  g_printerr ("%s\n", message);
  exit (EXIT_FAILURE);
}

static void
check (OrtStatus *status)
{
  if (status)
    die (ort.GetErrorMessage (status));
}

static void
ignore_log (void *data, unsigned severity, const char *category, const char *id,
            const char *location, const char *message)
{
}

static GstBusSyncReply
die_of_errors (GstBus *bus, GstMessage *message, gpointer data)
{
  GError *error = NULL;

  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_ERROR)
    return GST_BUS_DROP;
  gst_message_parse_error (message, &error, NULL);
  die (error->message);
}

/* Plays @middle between an appsrc of @caps, or else the video, and an appsink. */
static Pipeline
pipeline_start (GstCaps *caps, const gchar *middle, const gchar *const *settings)
{
  g_autofree gchar *text =
      g_strdup_printf ("%s name=in ! %s ! appsink name=out sync=false max-buffers=%d",
                       caps ? "appsrc format=time" : "filesrc", middle, FRAMES_A_TURN);
  GError *error = NULL;
  Pipeline self = { .pipeline = gst_parse_launch (text, &error) };

  if (error)
    die (error->message);
  self.source = gst_bin_get_by_name (GST_BIN (self.pipeline), "in");
  self.sink = gst_bin_get_by_name (GST_BIN (self.pipeline), "out");
  if (caps)
    g_object_set (self.source, "caps", caps, NULL);
  for (; *settings; settings += 2)
    gst_child_proxy_set (GST_CHILD_PROXY (self.pipeline), settings[0], settings[1], NULL);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (self.pipeline), die_of_errors, NULL, NULL);
  gst_element_set_state (self.pipeline, GST_STATE_PLAYING);
  return self;
}

static void
pipeline_stop (Pipeline *self)
{
  gst_element_set_state (self->pipeline, GST_STATE_NULL);
  gst_object_unref (self->source);
  gst_object_unref (self->sink);
  gst_object_unref (self->pipeline);
}

static void
pipeline_push (Pipeline *self, GstSample *frame)
{
  g_autoptr (GstBuffer) buffer = gst_buffer_copy (gst_sample_get_buffer (frame));
  GstFlowReturn flow;

  GST_BUFFER_PTS (buffer) = self->n_frames++ * 40 * GST_MSECOND;
  g_signal_emit_by_name (self->source, "push-buffer", buffer, &flow);
}

/* Returns: (transfer full) */
static GstSample *
pipeline_pull (Pipeline *self)
{
  GstSample *sample;

  g_signal_emit_by_name (self->sink, "pull-sample", &sample);
  if (!sample)
    die ("The video is too short.");
  return sample;
}

/* Returns: (transfer full): the data of the tensor @name on @buffer, whose like becomes @value */
static GBytes *
make_value (GstBuffer *buffer, const gchar *name, OrtValue **value, gpointer *data)
{
  const GstTpuTensorMeta *meta = gst_buffer_get_tpu_tensor_meta (buffer, NULL, name);
  GBytes *bytes = gst_tpu_tensor_meta_get_data (meta);
  OrtMemoryInfo *memory;
  guint rank;
  const gint64 *dims = gst_tpu_tensor_meta_get_shape (meta, &rank);

  *data = g_aligned_alloc0 (1, g_bytes_get_size (bytes), 64);
  check (ort.CreateCpuMemoryInfo (OrtDeviceAllocator, OrtMemTypeDefault, &memory));
  check (ort.CreateTensorWithDataAsOrtValue (memory, *data, g_bytes_get_size (bytes), dims, rank,
                                             ORT_FLOAT32, value));
  return bytes;
}

static void
bare_run (Bare *self)
{
  check (ort.Run (self->session, NULL, (const char **) self->names,
                  (const OrtValue **) self->values, 1, (const char **) self->names + 1, 1,
                  self->values + 1));
}

static void
bare_load (Bare *self, const gchar *model)
{
  g_autofree gchar *beside =
      g_build_filename (g_getenv ("TPU_BENCH_BUILD"), "ext/onnxruntime/libonnxruntime.so.1", NULL);
  GModule *library =
      g_module_open (g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : "libonnxruntime.so.1",
                     G_MODULE_BIND_LOCAL);
  const TpuOrtBase *(*get_base) (void);
  g_autofree gchar *file = NULL;
  const TpuOrtSlot *slots;
  OrtSessionOptions *options;
  OrtAllocator *allocator;
  GError *error = NULL;
  OrtEnv *env;
  gsize size;

  if (!library || !g_module_symbol (library, "OrtGetApiBase", (gpointer *) &get_base))
    die (g_module_error ());
  if (!g_file_get_contents (model, &file, &size, &error))
    die (error->message);
  self->version = get_base ()->get_version ();
  slots = get_base ()->get_slots (TPU_ORT_API_VERSION);
  TPU_ORT_SLOTS (FILL_SLOT)

  check (ort.CreateEnvWithCustomLogger (ignore_log, NULL, ORT_LOGGING_LEVEL_ERROR, "bare", &env));
  check (ort.CreateSessionOptions (&options));
  check (ort.SetIntraOpNumThreads (options, 1));
  check (ort.SetSessionGraphOptimizationLevel (options, ORT_ENABLE_ALL));
  check (ort.CreateSessionFromArray (env, file, size, options, &self->session));
  check (ort.GetAllocatorWithDefaultOptions (&allocator));
  check (ort.SessionGetInputName (self->session, 0, allocator, &self->names[0]));
  check (ort.SessionGetOutputName (self->session, 0, allocator, &self->names[1]));
}

/* Gives the bare runtime the tensor that we make of @frame, and checks that its output is ours. */
static void
bare_bind (Bare *self, const gchar *model, GstSample *frame)
{
  Pipeline ours =
      pipeline_start (gst_sample_get_caps (frame),
                      "tpuconvert name=convert ! tpuinfer name=infer threads=1 instances=1 "
                      "attach-tensors=true " AS_EXPORTED,
                      (const gchar *[]){ "convert::model", model, "infer::model", model, NULL });
  g_autoptr (GBytes) input = NULL, output = NULL;
  g_autoptr (GstSample) result = NULL;
  gpointer data[2];

  pipeline_push (&ours, frame);
  result = pipeline_pull (&ours);
  input = make_value (gst_sample_get_buffer (result), self->names[0], &self->values[0], &data[0]);
  output = make_value (gst_sample_get_buffer (result), self->names[1], &self->values[1], &data[1]);
  memcpy (data[0], g_bytes_get_data (input, NULL), g_bytes_get_size (input));
  bare_run (self);
  if (memcmp (data[1], g_bytes_get_data (output, NULL), g_bytes_get_size (output)) != 0)
    die ("The bare runtime's output differs from the pipeline's, so neither is timed.");
  pipeline_stop (&ours);
}

static void
take_our_turn (Pipeline *ours, GstSample **frames, gdouble *convert, gdouble *decode)
{
  for (guint i = 0; i < FRAMES_A_TURN; i++)
    pipeline_push (ours, frames[ours->n_frames % N_FRAMES]);
  *convert = *decode = 0;
  for (guint i = 0; i < FRAMES_A_TURN; i++) {
    g_autoptr (GstSample) sample = pipeline_pull (ours);
    GstTpuInference inference;

    if (!gst_tpu_meta_get_inference (gst_buffer_get_tpu_meta (gst_sample_get_buffer (sample)), 0,
                                     &inference) ||
        inference.status != GST_TPU_STATUS_DONE)
      die ("A frame was not inferred.");
    *convert += inference.convert_ns / 1e6 / FRAMES_A_TURN;
    *decode += inference.decode_ns / 1e6 / FRAMES_A_TURN;
  }
}

static void
report_zero (const gchar *figure, const gchar *unit, gdouble value)
{
  tpu_bench_report (&(TpuBenchRow){ figure, "gst-tpu", unit, &value, 1, .must_be_zero = TRUE });
}

static void
measure (Pipeline *ours, Bare *bare, GstSample **frames, gint rounds)
{
  g_autofree gdouble *samples = g_new0 (gdouble, 4 * (gsize) rounds);
  gdouble *times[2] = { samples, samples + rounds };
  gdouble *convert = times[1] + rounds, *decode = convert + rounds;
  g_autofree gchar *note = g_strconcat ("ONNX Runtime ", bare->version, ", one thread", NULL);
  gint allocations = 0;
  guint64 idle;

  for (gint round = -WARM_UP; round < rounds; round++) {
    for (gint turn = 0; turn < 2; turn++) {
      gint contender = (round + turn) & 1, index = MAX (round, 0);
      clock_t start = clock ();

      watch_allocations (LARGE);
      if (contender == 0)
        take_our_turn (ours, frames, &convert[index], &decode[index]);
      for (guint i = 0; contender == 1 && i < FRAMES_A_TURN; i++)
        bare_run (bare);
      times[contender][index] = (clock () - start) * 1e3 / CLOCKS_PER_SEC / FRAMES_A_TURN;
      if (contender == 0 && round >= 0)
        allocations += count_allocations ();
    }
  }
  tpu_bench_report (&(TpuBenchRow){ FIGURE, "gst-tpu", "ms", times[0], rounds, .note = NULL });
  tpu_bench_report (&(TpuBenchRow){ FIGURE, "bare runtime", "ms", times[1], rounds, .at_most = 1.03,
                                    .note = note });
  tpu_bench_report (
      &(TpuBenchRow){ "Of which conversion", "gst-tpu", "ms", convert, rounds, .note = NULL });
  tpu_bench_report (
      &(TpuBenchRow){ "Of which decoding", "gst-tpu", "ms", decode, rounds, .note = NULL });
  report_zero ("Allocations of 256 KiB or more, in all those frames", "", allocations);

  g_usleep (G_USEC_PER_SEC / 2);
  if (!(idle = count_others_cpu ()))
    die ("This kernel does not count what threads run, so idleness cannot be measured.");
  g_usleep (IDLE_SECONDS * (gulong) G_USEC_PER_SEC);
  report_zero ("CPU time in " G_STRINGIFY (IDLE_SECONDS) " s of playing without frames", "ms",
               (count_others_cpu () - idle) / 1e6);
}

int
main (int argc, char **argv)
{
  gint rounds = 101;
  const GOptionEntry entries[] = {
    { "rounds", 0, 0, G_OPTION_ARG_INT, &rounds, "Turns of each contender", "N" },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  const gchar *model = g_getenv ("TPU_BENCH_MODEL");
  g_autofree gchar *json = NULL;
  GstSample *frames[N_FRAMES];
  GError *error = NULL;
  Pipeline pipeline;
  Bare bare;

  g_option_context_add_main_entries (context, entries, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error))
    die (error->message);
  if (!model || rounds < 1)
    die ("Run this through scripts/bench, for one round or more.");
  if (!g_str_has_suffix (model, ".onnx")) {
    tpu_bench_report (&(TpuBenchRow){ FIGURE, "gst-tpu", "ms", .note = "needs an ONNX model" });
    return EXIT_SUCCESS;
  }

  gst_init (NULL, NULL);
  pipeline = pipeline_start (
      NULL, "decodebin ! aspectratiocrop aspect-ratio=16/9 ! videoconvertscale ! " FRAME_CAPS,
      (const gchar *[]){ "in::location", g_getenv ("TPU_BENCH_VIDEO"), NULL });
  for (guint i = 0; i < N_FRAMES; i++)
    frames[i] = pipeline_pull (&pipeline);
  pipeline_stop (&pipeline);

  bare_load (&bare, model);
  bare_bind (&bare, model, frames[0]);
  json = g_build_filename (g_getenv ("TPU_BENCH_BUILD"), "bench-overhead.jsonl", NULL);
  pipeline = pipeline_start (
      gst_sample_get_caps (frames[0]),
      "tpuinfer name=infer threads=1 instances=1 " AS_EXPORTED " ! tpumeta name=meta",
      (const gchar *[]){ "infer::model", model, "infer::labels", g_getenv ("TPU_BENCH_LABELS"),
                         "meta::location", json, NULL });
  measure (&pipeline, &bare, frames, rounds);
  pipeline_stop (&pipeline);
  return EXIT_SUCCESS;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Many streams, under all that applications, sources, sinks and back ends can do to them; and two
 * streams for a long time. A deadlock shows as a test that runs out of time.
 *
 * TEST_STRESS_SEED, TEST_STRESS_STEPS and TEST_SOAK_FRAMES ask for other runs, and longer ones. */

#include "support/tpu-test-allocations.h"
#include "tpu-test-line.h"

#define N_STREAMS 32
#define FAILING_TAG 200

/* The soak's pools and windows are full after so many frames of each stream. */
#define WARM_UP_FRAMES 1500
/* They still grow a little whenever threads overlap in a new way. */
#define HEAP_SLACK (100 * 1024)
/* Two pools that pack padded frames, which come and go with the caps. */
#define DESCRIPTOR_SLACK 4

#define PICK(stress, choices) (choices)[roll (stress, G_N_ELEMENTS (choices))]

typedef enum {
  KIND_FILE,   /* has every frame inferred */
  KIND_CAMERA, /* is live, has a small pool, and must never stall */
  KIND_ANY,
  N_KINDS,
} Kind;

typedef struct {
  GRand *rng;
  Line *lines[N_STREAMS];
  GPtrArray *models;
  gboolean is_hung;
} Stress;

typedef struct {
  gsize element; /* its offset in Line */
  const gchar *name;
  const gchar *values; /* with '|' between */
  guint spared;        /* a bit for each Kind whose promise it would break */
} Property;

#define CONVERT G_STRUCT_OFFSET (Line, convert)
#define INFER G_STRUCT_OFFSET (Line, infer)
#define TRACK G_STRUCT_OFFSET (Line, track)
#define META G_STRUCT_OFFSET (Line, meta)

static const Property properties[] = {
  { CONVERT, "regions", "frame|frame|tiles", 0 },
  { CONVERT, "regions", "objects|motion|zones", 1 << KIND_FILE },
  { CONVERT, "tiles", "2x1|2x2", 0 },
  { CONVERT, "zones", "a: 0,0,50%,50%|a: 0,0,50%,100%; b: 50%,0 100%,0 100%,100%", 0 },
  { CONVERT, "fit", "stretch|crop", 0 },
  { CONVERT, "video-direction", "identity|90r|180", 0 },
  { INFER, "device", "cpu|cpu|mock:0|cpu,mock:1", 0 },
  { INFER, "instances", "1|2", 0 },
  { INFER, "priority", "0|0|1|2", 0 },
  { INFER, "batch-size", "1|2|4", 0 },
  { INFER, "threshold", "-1|0.7", 0 },
  { INFER, "attach-tensors", "true|true|false", 0 },
  { INFER, "interval", "0|1|1|3", 1 << KIND_FILE },
  { INFER, "max-latency", "-1|0|1000000|20000000", 1 << KIND_FILE },
  { INFER, "mode", "sync|async|async", 1 << KIND_CAMERA },
  { INFER, "when-busy", "auto|wait|skip", 1 << KIND_FILE | 1 << KIND_CAMERA },
  { TRACK, "zones", "|left: 0,0,50%,100%", 0 },
  { TRACK, "lines", "|middle: 50%,0 50%,100%", 0 },
  { TRACK, "max-age", "0|1000000000", 0 },
  { META, "stream-id", "one|another", 0 },
  { META, "post-messages", "true|false", 0 },
};

static guint64
get_setting (const gchar *variable, guint64 usual)
{
  const gchar *text = g_getenv (variable);

  return text ? g_ascii_strtoull (text, NULL, 10) : usual;
}

static guint
roll (Stress *stress, guint range)
{
  return g_rand_int_range (stress->rng, 0, (gint32) range);
}

static Kind
get_kind (guint index)
{
  return index % N_KINDS;
}

static void
set_at_random (Stress *stress, guint index, const Property *property)
{
  g_auto (GStrv) values = g_strsplit (property->values, "|", 0);

  if (!(property->spared & 1 << get_kind (index)))
    gst_util_set_object_arg (G_STRUCT_MEMBER (GObject *, stress->lines[index], property->element),
                             property->name, values[roll (stress, g_strv_length (values))]);
}

static void
change_property (Stress *stress, guint index)
{
  g_autoptr (GstStructure) stats = NULL, counts = NULL;

  set_at_random (stress, index, &PICK (stress, properties));
  g_object_get (stress->lines[index]->infer, "stats", &stats, NULL);
  g_object_get (stress->lines[index]->track, "counts", &counts, NULL);
}

static void
swap_model (Stress *stress, guint index)
{
  g_object_set (stress->lines[index]->infer, "model",
                stress->models->pdata[roll (stress, stress->models->len)], NULL);
}

static void
change_state (Stress *stress, guint index)
{
  static const GstState states[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED,
                                     GST_STATE_PLAYING };
  Line *line = stress->lines[index];

  for (guint i = 1 + roll (stress, 2); i > 0; i--) {
    /* A trial run would hang the state change. */
    g_object_set (line->infer, "async-load", roll (stress, 2) || stress->is_hung, NULL);
    line_set_state (line, PICK (stress, states));
  }
  if (roll (stress, 4) > 0)
    line_set_state (line, GST_STATE_PLAYING);
}

static void
add_stream (Stress *stress, guint index)
{
  Kind kind = get_kind (index);
  gboolean is_live = kind == KIND_CAMERA || (kind == KIND_ANY && roll (stress, 2));
  guint pool_size = kind == KIND_CAMERA || roll (stress, 2) ? 3 + roll (stress, 4) : 0;
  TestCamera *camera =
      test_camera_new (is_live, pool_size, g_rand_new_with_seed (g_rand_int (stress->rng)));
  Line *line = stress->lines[index] = line_new (camera, kind == KIND_FILE);

  for (guint i = 0; i < G_N_ELEMENTS (properties); i++) {
    /* Without a fit a narrow crop gets bars, and the mock would read those. */
    if (roll (stress, 2) || g_str_equal (properties[i].name, "zones") ||
        g_str_equal (properties[i].name, "fit"))
      set_at_random (stress, index, &properties[i]);
  }
  swap_model (stress, index);
  g_object_set (line->infer, "max-frames", roll (stress, 2) ? 0 : 1 + roll (stress, 4),
                "async-load", stress->is_hung, NULL);
  line_set_state (line, GST_STATE_PLAYING);
}

static void
replace_stream (Stress *stress, guint index)
{
  Line *old = stress->lines[index];

  if (!stress->is_hung && roll (stress, 2))
    line_finish (old);
  add_stream (stress, index);
  line_free (old);
}

static void
seek (Stress *stress, guint index)
{
  gst_element_seek_simple (stress->lines[index]->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                           roll (stress, 100) * GST_SECOND);
}

static void
report_lateness (Stress *stress, guint index)
{
  GstClockTime time = roll (stress, 100) * GST_MSECOND;

  gst_pad_send_event (stress->lines[index]->infer->srcpads->data,
                      gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, 10 * GST_MSECOND, time));
  gst_bin_recalculate_latency (GST_BIN (stress->lines[index]->pipeline));
}

static void
block (Stress *stress, guint index)
{
  line_set_blocked (stress->lines[index], roll (stress, 2));
}

static void
refuse (Stress *stress, guint index)
{
  line_refuse (stress->lines[index], roll (stress, 2) ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED);
}

static void
settle (Stress *stress, guint index)
{
  if (!stress->is_hung)
    line_settle (stress->lines[index]);
}

/* Sets frames going in one stream and in some others, and acts on the first while they do. */
static void
take_step (Stress *stress, guint index)
{
  static void (*const actions[]) (Stress *, guint) = {
    change_property, change_property, change_property, change_state, change_state, seek,   seek,
    swap_model,      replace_stream,  report_lateness, block,        refuse,       settle, settle,
  };

  test_camera_request (stress->lines[index]->camera, roll (stress, 12));
  for (guint i = 0; i < 3; i++)
    test_camera_request (PICK (stress, stress->lines)->camera, roll (stress, 4));
  for (guint i = roll (stress, 4); i > 0; i--)
    g_thread_yield ();
  PICK (stress, actions) (stress, index);
}

/* While no run ends, a camera's frames still flow, and nothing that is done to the others waits. */
static void
hang_back_end (Stress *stress)
{
  guint chosen = roll (stress, N_STREAMS / N_KINDS) * N_KINDS + KIND_CAMERA;
  Line *line = stress->lines[chosen];

  line_settle (line);
  mock_hold ();
  stress->is_hung = TRUE;
  test_camera_request (line->camera, 30);
  for (guint i = 0; i < 20; i++)
    take_step (stress, (chosen + 1 + roll (stress, N_STREAMS - 1)) % N_STREAMS);
  test_camera_wait (line->camera);
  stress->is_hung = FALSE;
  mock_allow_all ();
}

GST_START_TEST (test_every_frame_leaves_once_and_in_order_whatever_happens)
{
  static const gchar *const models[] = { "@mock@", "@mock batch@", "@mock boxes@",
                                         "@mock boxes batch@" };
  g_autoptr (GRand) rng = g_rand_new_with_seed (get_setting ("TEST_STRESS_SEED", 1));
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  guint64 n_steps = get_setting ("TEST_STRESS_STEPS", 600);
  Stress stress = { .rng = rng, .models = paths };
  Totals totals;

  for (guint i = 0; i < G_N_ELEMENTS (models); i++)
    g_ptr_array_add (paths, expand_models (models[i]));
  mock_allow (FAILING_TAG, TRUE);
  for (guint i = 0; i < N_STREAMS; i++)
    add_stream (&stress, i);
  for (guint64 step = 1; step <= n_steps; step++) {
    take_step (&stress, roll (&stress, N_STREAMS));
    if (step % 100 == 0)
      hang_back_end (&stress);
  }
  for (guint i = 0; i < N_STREAMS; i++) {
    line_finish (stress.lines[i]);
    line_free (stress.lines[i]);
  }
  lines_wait_for_free ();
  fail_unless_equals_int (mock_get_counts ().unloads, mock_get_counts ().loads);

  totals = lines_get_totals ();
  g_print ("%" G_GUINT64_FORMAT " frames left\n", totals.frames);
  fail_unless (totals.tracked > 0 && totals.inferences[GST_TPU_STATUS_DONE] > 0 &&
               totals.inferences[GST_TPU_STATUS_SKIPPED] > 0 &&
               totals.inferences[GST_TPU_STATUS_FAILED] > 0);
}
GST_END_TEST;

typedef struct {
  gsize heap;
  guint threads, descriptors;
} Usage;

static guint
count_entries (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (dir))
    count++;
  return count;
}

/* Returns: what the process uses after @count more frames of each of the two @lines */
static Usage
soak (Line *const *lines, guint count)
{
  Usage usage;

  for (guint i = 0; i < 2; i++)
    test_camera_request (lines[i]->camera, count - 1);
  for (guint i = 0; i < 2; i++)
    line_settle (lines[i]);
  usage =
      (Usage){ count_heap (), count_entries ("/proc/self/task"), count_entries ("/proc/self/fd") };
  g_print ("after %" G_GUINT64_FORMAT " frames: %" G_GSIZE_FORMAT
           " bytes, %u threads, %u descriptors\n",
           lines_get_totals ().frames, usage.heap, usage.threads, usage.descriptors);
  return usage;
}

GST_START_TEST (test_memory_threads_and_descriptors_stay_flat)
{
  g_autofree gchar *model = expand_models ("@mock boxes batch@");
  guint64 n_frames = get_setting ("TEST_SOAK_FRAMES", 10000);
  Line *lines[] = { line_new (test_camera_new (FALSE, 0, NULL), TRUE),
                    line_new (test_camera_new (TRUE, 6, g_rand_new_with_seed (1)), FALSE) };
  Usage warm;

  mock_allow (FAILING_TAG, TRUE);
  gst_util_set_object_arg (G_OBJECT (lines[0]->convert), "regions", "tiles");
  g_object_set (lines[0]->convert, "tiles", "2x1", NULL);
  /* Copies of the camera's frames, whose size changes, would outweigh a small leak. */
  g_object_set (lines[1]->infer, "max-frames", 4, NULL);
  for (guint i = 0; i < 2; i++) {
    g_object_set (lines[i]->infer, "model", model, "instances", 2, "batch-size", 2, NULL);
    g_object_set (lines[i]->track, "lines", "middle: 50%,0 50%,100%", "max-age",
                  (gint64) (100 * GST_MSECOND), NULL);
    line_set_state (lines[i], GST_STATE_PLAYING);
  }
  warm = soak (lines, WARM_UP_FRAMES);
  for (guint round = 0; round < 10; round++) {
    Usage now = soak (lines, n_frames / 20);

    fail_unless (now.heap <= warm.heap + HEAP_SLACK && now.threads <= warm.threads &&
                 now.descriptors <= warm.descriptors + DESCRIPTOR_SLACK);
  }
  fail_unless (lines_get_totals ().tracked > 0);
  for (guint i = 0; i < 2; i++)
    line_free (lines[i]);
  lines_wait_for_free ();
}
GST_END_TEST;

TEST_SUITE (streams, test_every_frame_leaves_once_and_in_order_whatever_happens,
            test_memory_threads_and_descriptors_stay_flat);

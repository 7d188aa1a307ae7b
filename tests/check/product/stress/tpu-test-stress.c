/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-stress.h"

/* Settings with which a model does not load: some fail early, and some once it is half made. */
static const struct {
  const gchar *name, *value;
} mistakes[] = {
  { "model", "absent" },         { "model", "no-model" },  { "model", "broken" },
  { "labels", "absent" },        { "device", "mock:7" },   { "input-size", "wide" },
  { "description", "no-model" }, { "decoder", "movenet" }, { "outputs", "absent" },
};

static void
change (Stress *stress, guint index, const gchar *name)
{
  change_property (stress->lines[index]->pipeline, index % stress->n_kinds, stress->properties,
                   name);
}

static void
change_any (Stress *stress, guint index)
{
  g_autoptr (GstStructure) stats = NULL, counts = NULL;
  Line *line = stress->lines[index];

  change (stress, index, NULL);
  g_object_get (line->infer, "stats", &stats, NULL);
  g_object_get (get_element (line->pipeline, "tputrack"), "counts", &counts, NULL);
}

static void
swap_model (Stress *stress, guint index)
{
  change (stress, index, "model");
}

static gboolean
has_value (GstElement *element, const gchar *name, const GValue *value)
{
  g_auto (GValue) now = G_VALUE_INIT;

  g_object_get_property (G_OBJECT (element), name, &now);
  return g_param_values_cmp (g_object_class_find_property (G_OBJECT_GET_CLASS (element), name),
                             &now, value) == 0;
}

/* The swap is refused with a warning, or a stop or a correction overtakes it. No error may come of
 * it, and no frame may be lost. */
static void
fail_swap (Stress *stress, guint index)
{
  guint mistake = roll (G_N_ELEMENTS (mistakes)), outcome = roll (4), n_warnings;
  const gchar *name = mistakes[mistake].name;
  g_auto (GValue) right = G_VALUE_INIT, wrong = G_VALUE_INIT;
  Line *line = stress->lines[index];
  GObject *infer = G_OBJECT (line->infer);

  if (stress->is_hung)
    return;
  /* A first load that fails is rightly an error. */
  line_settle (line);
  test_camera_request (line->camera, roll (12));
  n_warnings = line_wait_for_warnings (line, 0);
  g_object_get_property (infer, name, &right);
  fail_unless (gst_value_deserialize (g_value_init (&wrong, G_VALUE_TYPE (&right)),
                                      mistakes[mistake].value));
  g_object_set_property (infer, name, &wrong);
  if (outcome == 0)
    line_set_state (line, GST_STATE_READY);
  if (outcome <= 1) {
    g_object_set_property (infer, name, &right);
    return;
  }
  do
    n_warnings = line_wait_for_warnings (line, n_warnings + 1);
  while (has_value (line->infer, name, &wrong));
  line_settle (line);
}

static void
change_state (Stress *stress, guint index)
{
  static const GstState states[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED,
                                     GST_STATE_PLAYING };
  Line *line = stress->lines[index];

  for (guint i = 1 + roll (2); i > 0; i--) {
    /* A trial run would hang the state change. */
    g_object_set (line->infer, "async-load", roll (2) || stress->is_hung, NULL);
    line_set_state (line, PICK (states));
  }
  if (roll (4) > 0)
    line_set_state (line, GST_STATE_PLAYING);
}

static void
add_line (Stress *stress, guint index)
{
  guint kind = index % stress->n_kinds;
  Line *line = stress->lines[index] = stress->make_line (kind);

  choose_properties (line->pipeline, kind, stress->properties);
  g_object_set (line->infer, "max-frames", roll (2) ? 0 : 1 + roll (4), "async-load",
                stress->is_hung, NULL);
  line_set_state (line, GST_STATE_PLAYING);
}

static void
replace_line (Stress *stress, guint index)
{
  Line *old = stress->lines[index];

  if (!stress->is_hung && roll (2))
    line_finish (old);
  add_line (stress, index);
  line_free (old);
}

static void
seek (Stress *stress, guint index)
{
  gst_element_seek_simple (stress->lines[index]->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                           roll (100) * GST_SECOND);
}

static void
report_lateness (Stress *stress, guint index)
{
  GstClockTime time = roll (100) * GST_MSECOND;

  gst_pad_send_event (stress->lines[index]->infer->srcpads->data,
                      gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, 10 * GST_MSECOND, time));
  gst_bin_recalculate_latency (GST_BIN (stress->lines[index]->pipeline));
}

static void
block (Stress *stress, guint index)
{
  line_set_blocked (stress->lines[index], roll (2));
}

static void
refuse (Stress *stress, guint index)
{
  line_refuse (stress->lines[index], roll (2) ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED);
}

static void
settle (Stress *stress, guint index)
{
  if (!stress->is_hung)
    line_settle (stress->lines[index]);
}

void
stress_take_step (Stress *stress, guint index)
{
  static void (*const actions[]) (Stress *, guint) = {
    change_any, change_any, change_any, change_any, change_state, change_state,
    seek,       seek,       swap_model, fail_swap,  replace_line, report_lateness,
    block,      refuse,     settle,     settle,
  };

  test_camera_request (stress->lines[index]->camera, roll (12));
  for (guint i = 0; i < 3; i++) {
    Line *other = stress->lines[roll (stress->n_lines)];

    test_camera_request (other->camera, roll (4));
  }
  for (guint i = roll (4); i > 0; i--)
    g_thread_yield ();
  PICK (actions) (stress, index);
}

void
stress_run (Stress *stress, guint usual_steps)
{
  guint64 n_steps = get_setting ("TEST_STRESS_STEPS", usual_steps);

  write_model ("broken", "broken", NULL);
  g_free (test_write_file ("no-model", "This is no model.", -1));
  for (guint i = 0; i < stress->n_lines; i++)
    add_line (stress, i);
  for (guint64 step = 1; step <= n_steps; step++) {
    stress_take_step (stress, roll (stress->n_lines));
    if (step % 100 == 0 && stress->interlude)
      stress->interlude (stress);
  }
  for (guint i = 0; i < stress->n_lines; i++) {
    line_finish (stress->lines[i]);
    line_free (stress->lines[i]);
  }
  lines_wait_for_free ();
  fail_unless_equals_int (mock_get_counts ().unloads, mock_get_counts ().loads);
  g_print ("%" G_GUINT64_FORMAT " frames left\n", lines_get_totals ().frames);
}

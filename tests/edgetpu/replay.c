/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Does what the application did in a recording, with our driver in place of Google's.
 * The status is 0 if the two agree and 1 if not; 2 is for wrong arguments. */

#include "tpu-coral-stick.h"
#include "tpu-player.h"

#include <stdio.h>

#define MAX_FIRMWARE (1 << 20)

typedef struct {
  TpuCoralPackage *package; /* NULL if it could not be read */
  TpuCoralProgram *program;
  GError *refusal;
} Model;

typedef struct {
  GPtrArray *records;
  const gchar *folder;
  GHashTable *models; /* by file name */
  TpuCoralSettings settings;
  TpuCoralStick *stick;
  gint has_said_fatal; /* atomic */
} Replay;

static gboolean
is (const Replay *replay, guint index, const gchar *type)
{
  return record_has (replay->records->pdata[index], "type", type);
}

static void
model_free (Model *model)
{
  g_clear_pointer (&model->program, tpu_coral_program_free);
  g_clear_pointer (&model->package, tpu_coral_package_free);
  g_clear_error (&model->refusal);
  g_free (model);
}

static Model *
get_model (Replay *replay, guint step)
{
  const gchar *name = record_get_text (replay->records->pdata[step], "model");
  Model *model = g_hash_table_lookup (replay->models, name);
  g_autofree gchar *path = g_build_filename (replay->folder, name, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) bytes = NULL;
  gchar *data;
  gsize size;

  if (model)
    return model;
  if (!g_file_get_contents (path, &data, &size, &error))
    player_disagree (step, "%s", error->message);
  bytes = g_bytes_new_take (data, size);
  model = g_new0 (Model, 1);
  if ((model->package = tpu_coral_package_new (bytes, name, &model->refusal))) {
    model->program = tpu_coral_program_new (model->package);
    tpu_coral_package_check (model->package, name, &model->refusal);
  }
  g_hash_table_insert (replay->models, (gpointer) name, model);
  return model;
}

/* Returns: (transfer full): the memory of the inputs */
static GPtrArray *
set_inputs (const Replay *replay, guint step, const Model *model, gint64 element)
{
  const GArray *layers = model->package->inference->inputs;
  g_autoptr (GList) inputs = record_get_list (replay->records->pdata[step], "inputs");
  GPtrArray *buffers = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < layers->len; i++) {
    const TpuCoralLayer *layer = &g_array_index (layers, TpuCoralLayer, i);

    for (GList *link = inputs; link && buffers->len == i; link = link->next) {
      JsonObject *input = json_node_get_object (link->data);

      if (record_has (input, "name", layer->layer.name) &&
          record_get_int (input, "element") == element) {
        g_ptr_array_add (buffers, g_malloc (layer->actual_size));
        recording_fill_pattern (record_get_int (input, "seed"), 0, buffers->pdata[i],
                                layer->actual_size);
        tpu_coral_program_set_input (model->program, i, buffers->pdata[i], layer->actual_size);
      }
    }
    if (buffers->len == i)
      player_disagree (step, "the model's input '%s' is not given", layer->layer.name);
  }
  return buffers;
}

/* Returns: how many of the model's outputs the records from @step to @result have for @element */
static guint
check_outputs (const Replay *replay, guint step, guint result, const Model *model, gint64 element)
{
  const GArray *layers = model->package->inference->outputs;
  g_autofree gboolean *is_seen = g_new0 (gboolean, layers->len);
  guint count = 0;

  for (guint i = step; i < result; i++) {
    JsonObject *record = replay->records->pdata[i];
    gint index = tpu_coral_find_layer (layers, record_get_text (record, "name"));
    g_autofree guint8 *data = NULL;
    gsize size;

    if (!is (replay, i, "output") || record_get_int (record, "element") != element)
      continue;
    if (index < 0)
      player_disagree (i, "the model has no such output");
    if (is_seen[index])
      player_disagree (i, "the driver gave this output only once");
    is_seen[index] = TRUE;
    size = g_array_index (layers, TpuCoralLayer, index).actual_size;
    data = g_malloc (size);
    tpu_coral_program_get_output (model->program, index, data);
    if (record_get_int (record, "length") != (gint64) size || !record_matches (record, data, size))
      player_disagree (i, "the driver gave another output");
    count++;
  }
  return count;
}

/* No output may be recorded for an element but the @n_done that the driver finished. */
static void
check_elements (const Replay *replay, guint step, guint result, gint64 n_done)
{
  for (guint i = step; i < result; i++) {
    gint64 element = record_get_int (replay->records->pdata[i], "element");

    if (is (replay, i, "output") && (element < 0 || element >= n_done))
      player_disagree (i, "the driver gave nothing for this element");
  }
}

static void
check_events (const Replay *replay, guint result, const gchar *events)
{
  g_autoptr (GList) list = record_get_list (replay->records->pdata[result], "events");
  g_autoptr (GString) recorded = g_string_new (NULL);

  for (GList *link = list; link; link = link->next)
    g_string_append_printf (recorded, " %s", json_node_get_string (link->data));
  if (!g_str_equal (recorded->str, events))
    player_disagree (result, "the driver's events were%s", events);
}

static void
run_elements (const Replay *replay, guint step, guint result, const Model *model)
{
  gboolean is_fatal = record_has (replay->records->pdata[result], "status", "fatal");
  g_autoptr (GString) events = g_string_new (NULL);
  gint64 element = 0;

  for (; element < record_get_int (replay->records->pdata[step], "batch"); element++) {
    G_GNUC_UNUSED g_autoptr (GPtrArray) inputs = set_inputs (replay, step, model, element);
    TpuCoralRun execution = { model->package, tpu_coral_program_get_caching (model->program),
                              .inference = tpu_coral_program_get_inference (model->program) };
    g_autoptr (GError) error = NULL;

    if (!tpu_coral_stick_run (replay->stick, &execution, &error) && !is_fatal)
      player_disagree (step, "%s", error->message);
    if (error)
      break;
    if (execution.spans[TPU_EVENT_PARAMETER_CACHING].completed)
      g_string_append (events, " parameter-caching");
    g_string_append (events, " inference");
    if (check_outputs (replay, step, result, model, element) !=
            model->package->inference->outputs->len &&
        !is_fatal)
      player_disagree (result, "the driver gave more outputs");
  }
  check_elements (replay, step, result, element);
  if (!is_fatal)
    check_events (replay, result, events->str);
}

/* We refuse a model as it loads, but Google's driver caches its parameters first. Doing just that
 * leaves the chip with the parameters that the rest of the recording expects. */
static void
cache_refused (const Replay *replay, guint step, const Model *model)
{
  g_autoptr (GArray) nothing = g_array_new (FALSE, FALSE, sizeof (TpuCoralTransfer));
  TpuCoralRun execution = { model->package, tpu_coral_program_get_caching (model->program),
                            .inference = nothing };
  g_autoptr (GError) error = NULL;

  if (!tpu_coral_stick_run (replay->stick, &execution, &error))
    player_disagree (step, "%s", error->message);
}

/* Incomplete hints are the one refusal that both drivers are known to share. */
static void
check_refusal (const Replay *replay, guint step, guint result, const Model *model)
{
  const gchar *why = record_get_text (replay->records->pdata[result], "why");

  if (!model->package || !strstr (why, "deterministic"))
    player_disagree (result, "the driver has another reason: %s", model->refusal->message);
  check_elements (replay, step, result, 0);
}

static void
run (Replay *replay, guint step)
{
  const Model *model = get_model (replay, step);
  gboolean has_traffic = FALSE;
  guint result = step;

  for (; result < replay->records->len && !is (replay, result, "result"); result++)
    has_traffic |= is (replay, result, "bulk-out");
  if (result == replay->records->len)
    player_disagree (step, "the run has no result");
  if (record_has (replay->records->pdata[result], "status", "refused") != (model->refusal != NULL))
    player_disagree (result, "%s",
                     model->refusal ? model->refusal->message : "the driver accepts the model");
  if (model->refusal)
    check_refusal (replay, step, result, model);

  player_resume (step + 1, model->package);
  if (!model->refusal)
    run_elements (replay, step, result, model);
  else if (has_traffic)
    cache_refused (replay, step, model);
}

static void
on_message (const gchar *domain, GLogLevelFlags level, const gchar *message, gpointer user_data)
{
  Replay *replay = user_data;

  g_print ("The driver says: %s\n", message);
  if (strstr (message, "fatal error"))
    g_atomic_int_set (&replay->has_said_fatal, TRUE);
}

static void
do_step (Replay *replay, guint step)
{
  JsonObject *record = replay->records->pdata[step];
  g_autoptr (GError) error = NULL;

  if (record_has (record, "do", "open") && !replay->stick) {
    player_resume (step + 1, NULL);
    replay->stick = tpu_coral_stick_acquire (0, &replay->settings, &error);
    /* The recording may go on to a fatal error at once, so the player is the judge. */
    if (!replay->stick || !tpu_coral_stick_wait (replay->stick, &error))
      on_message (NULL, G_LOG_LEVEL_MESSAGE, error->message, replay);
  } else if (record_has (record, "do", "close") && replay->stick) {
    player_resume (step + 1, NULL);
    g_clear_pointer (&replay->stick, tpu_coral_stick_release);
  } else if (record_has (record, "do", "run") && replay->stick) {
    run (replay, step);
  } else {
    player_disagree (step, "this step cannot be taken");
  }
}

static void
check_fatal (const Replay *replay, guint result)
{
  player_await_drop ();
  if (tpu_coral_stick_is_ready (replay->stick, NULL) || !g_atomic_int_get (&replay->has_said_fatal))
    player_disagree (result, "the driver did not report a fatal error");
}

static void
play (Replay *replay)
{
  for (guint i = 1; i < replay->records->len; i++) {
    if (!is (replay, i, "step") && !is (replay, i, "result"))
      continue;
    player_reach (i);
    if (is (replay, i, "step")) {
      do_step (replay, i);
    } else if (record_has (replay->records->pdata[i], "status", "fatal")) {
      check_fatal (replay, i);
      g_clear_pointer (&replay->stick, tpu_coral_stick_release);
      return;
    } else {
      player_resume (i + 1, NULL);
    }
  }
  player_reach (replay->records->len);
  if (replay->stick || replay->records->len == 1)
    player_disagree (replay->records->len - 1, "the recording ends early");
}

static gboolean
read_scenario (Replay *replay)
{
  static const gchar *const clocks[] = { TPU_CORAL_CLOCK_NAMES };
  JsonObject *scenario = replay->records->pdata[0];

  replay->settings.timeout = TPU_CORAL_DEFAULT_TIMEOUT;
  replay->settings.reload_firmware = record_get_int (scenario, "reload_firmware") != 0;
  for (guint i = 0; i < G_N_ELEMENTS (clocks); i++) {
    replay->settings.clock = i;
    if (record_has (scenario, "clock", clocks[i]))
      return is (replay, 0, "scenario");
  }
  return FALSE;
}

/* The file has no name, so that nothing is left however the process ends. */
static GBytes *
make_firmware (const Replay *replay)
{
  FILE *file = tmpfile ();
  g_autofree gchar *path = NULL;
  gsize size = 0;
  guint8 *image;

  for (guint i = 0; i < replay->records->len; i++) {
    if (is (replay, i, "firmware"))
      size = CLAMP (record_get_int (replay->records->pdata[i], "length"), 0, MAX_FIRMWARE);
  }
  image = g_malloc (size + 1);
  recording_fill_pattern (0, 0, image, size);
  if (!file || fwrite (image, 1, size, file) != size || fflush (file) != 0)
    g_error ("Cannot write a temporary file");
  path = g_strdup_printf ("/proc/self/fd/%d", fileno (file));
  g_setenv ("GST_TPU_EDGETPU_FIRMWARE", path, TRUE);
  return g_bytes_new_take (image, size);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) records = NULL;
  g_autoptr (GBytes) firmware = NULL;
  g_autoptr (GHashTable) models =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) model_free);
  Replay replay = { .models = models };

  if (argc != 3) {
    g_printerr ("Usage: edgetpu-replay TRACE MODELS_DIR\n");
    return 2;
  }
  replay.records = records = recording_read (argv[1], &error);
  replay.folder = argv[2];
  if (!records || records->len == 0 || !read_scenario (&replay)) {
    g_printerr ("'%s' is not a recording: %s.\n", argv[1],
                error ? error->message : "it starts with no scenario");
    return 1;
  }
  g_log_set_handler ("tpu-edgetpu", G_LOG_LEVEL_MESSAGE, on_message, &replay);
  firmware = make_firmware (&replay);
  player_start (records, firmware);
  play (&replay);
  g_print ("Agrees with all %u records of '%s'\n", records->len, argv[1]);
  return 0;
}

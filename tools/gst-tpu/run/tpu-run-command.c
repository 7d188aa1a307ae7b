/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The options of `gst-tpu run`. */

#include "tpu-run-command.h"

#include "base/tpu-clock.h"
#include "store/tpu-file.h"
#include "tpu-commands.h"
#include "tpu-model-options.h"
#include "tpu-progress.h"

#define MAX_SECONDS 86400
#define DEFAULT_TIMEOUT 30

/* The options that are an element's properties, which checks their values. */
static const struct {
  const gchar *element, *name, *about, *value;
} properties[] = {
  { "tpuinfer", "threshold", "The least score to report", "SCORE" },
  { "tpuinfer", "iou-threshold", "The overlap above which two boxes are one", "SHARE" },
  { "tpuinfer", "top-k", "The most classes or objects to report", "N" },
  { "tpuinfer", "classes", "The only labels or class numbers to report", "NAME,..." },
  { "tpuinfer", "class-thresholds", "The least score for some classes", "NAME:SCORE;..." },
  { "tpuinfer", "min-size", "The least size of a box, in pixels or %", "WxH" },
  { "tpuinfer", "max-size", "The greatest size of a box", "WxH" },
  { "tpuinfer", "ignore-areas", "Report nothing in these rectangles or polygons", "ZONES" },
  { "tpuinfer", "interval", "Infer one frame in this many", "N" },
  { "tpuinfer", "max-rate", "Infer and write at most so many frames for each second of video",
    "N" },
  { "tpuinfer", "batch-size", "Frames of a video in one run", "N" },
  { "tpuconvert", "fit", "stretch, letterbox or crop", "HOW" },
  { "tpuconvert", "filter", "bilinear or area", "HOW" },
  { "tpuconvert", "order", "rgb or bgr", "ORDER" },
  { "tpuconvert", "mean", "Subtracted from pixels of 0..255", "A[,B,C]" },
  { "tpuconvert", "std", "What they are then divided by", "A[,B,C]" },
  { "tpuconvert", "regions", "frame, tiles, zones or motion", "WHICH" },
  { "tpuconvert", "tiles", "Look at so many columns and rows of tiles", "CxR" },
  { "tpuconvert", "zones", "Look at these rectangles or polygons", "ZONES" },
  { "videoflip", "video-direction", "auto sets frames upright; identity, 90r, 180 or 90l", "TURN" },
  { "tpuoverlay", "hide-areas", "Hide these rectangles or polygons in the copies", "ZONES" },
};

#define N_PROPERTIES G_N_ELEMENTS (properties)

typedef struct {
  TpuModelConfig model;
  gchar *instances, *threads, *checkpoint;
  gdouble checkpoint_interval;
  gboolean json;

  gchar *output, *annotate, *timeout;
  gchar *properties[N_PROPERTIES];
  gboolean track;

  GStrv inputs, shapes, states;
  gchar *output_dir, *format;
  gboolean quantise, dequantise, ignore_outputs;
} Options;

static void
options_clear (Options *options)
{
  gchar *texts[] = { options->instances, options->threads, options->checkpoint, options->output,
                     options->annotate,  options->timeout, options->output_dir, options->format };

  tpu_model_config_clear (&options->model);
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    g_free (texts[i]);
  for (guint i = 0; i < N_PROPERTIES; i++)
    g_free (options->properties[i]);
  g_strfreev (options->inputs);
  g_strfreev (options->shapes);
  g_strfreev (options->states);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)

/* An option of the other half would be silently without effect. */
static gboolean
check_unused (const GOptionEntry *entry, const gchar *cure, GError **error)
{
  for (; entry->long_name; entry++) {
    if (entry->arg == G_OPTION_ARG_NONE ? *(gboolean *) entry->arg_data
                                        : *(gpointer *) entry->arg_data != NULL)
      return tpu_set_usage_error (error, "--%s is for %s", entry->long_name, cure);
  }
  return TRUE;
}

static gchar **
find_property (Options *options, const gchar *name)
{
  guint i = 0;

  while (!g_str_equal (properties[i].name, name))
    i++;
  return &options->properties[i];
}

/* --tiles and --zones imply their regions. With both, the zones only mark the tiles' objects. */
static gboolean
choose_regions (Options *options, GError **error)
{
  gchar **regions = find_property (options, "regions");

  if (!*regions && *find_property (options, "tiles"))
    *regions = g_strdup ("tiles");
  if (!*regions && *find_property (options, "zones"))
    *regions = g_strdup ("zones");
  if (*regions && g_ascii_strcasecmp (*regions, "objects") == 0)
    return tpu_set_usage_error (error, "--regions=objects needs a model before this one. Chain "
                                       "two tpuinfer with gst-launch-1.0.");
  if (*regions && g_ascii_strcasecmp (*regions, "zones") == 0 && !*find_property (options, "zones"))
    return tpu_set_usage_error (error, "--regions=zones needs --zones.");
  return TRUE;
}

/* The elements would refuse these too, but only after the model has loaded, and not as a wrong
 * usage. */
static gboolean
check_filters (Options *options, GError **error)
{
  const gchar *texts[TPU_N_CRITERIA];
  g_autoptr (GError) cause = NULL;
  g_autoptr (TpuSelection) selection = NULL;
  g_autoptr (TpuZones) hidden = tpu_zones_parse (*find_property (options, "hide-areas"), &cause);

  if (!hidden)
    return tpu_set_usage_error (error, "--hide-areas is wrong. %s", cause->message);
  for (TpuCriterion i = 0; i < TPU_N_CRITERIA; i++)
    texts[i] = *find_property (options, tpu_criterion_get_name (i));
  selection = tpu_selection_parse (texts, &cause);
  return selection || tpu_set_usage_error (error, "%s", cause->message);
}

static gboolean
parse (gchar ***words, Options *o, GError **error)
{
  const GOptionEntry general[] = {
    tpu_model_option (&o->model, "device"),
    tpu_model_count_option (&o->instances, "instances"),
    tpu_model_count_option (&o->threads, "threads"),
    TPU_ENGINE_OPTIONS (o->model),
    tpu_model_option (&o->model, "cache-dir"),
    TPU_KEY_OPTIONS (o->model),
    TPU_TEXT_OPTION ("checkpoint", o->checkpoint, "Record progress here, and resume from it",
                     "FILE"),
    { "checkpoint-interval", 0, 0, G_OPTION_ARG_DOUBLE, &o->checkpoint_interval,
      "How often to record it (1)", "SECONDS" },
    TPU_FLAG_OPTION ("json", o->json, "Print the summary as JSON"),
    { NULL },
  };
  const GOptionEntry media[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &o->output,
      "Write the JSON Lines here, not to standard output", "FILE" },
    TPU_TEXT_OPTION ("annotate", o->annotate, "Write copies with the results drawn on them", "DIR"),
    TPU_FLAG_OPTION ("track", o->track, "Give each object of a video an id that it keeps"),
    TPU_TEXT_OPTION ("timeout", o->timeout,
                     "Give up a source that is silent so long (" G_STRINGIFY (DEFAULT_TIMEOUT) ")",
                     "SECONDS"),
    TPU_DECODER_OPTIONS (o->model),
    { NULL },
  };
  const GOptionEntry tensors[] = {
    TPU_LIST_OPTION ("input", o->inputs, "A raw or .npy file, a folder of them, or -", "NAME=FILE"),
    TPU_LIST_OPTION ("shape", o->shapes, "One tensor's shape, where the layer's is free",
                     "NAME=DIMS"),
    TPU_FLAG_OPTION ("quantize", o->quantise, "Raw files for quantised layers hold float32"),
    TPU_LIST_OPTION ("state", o->states, "Feed an output back as the next step's input", "OUT:IN"),
    TPU_TEXT_OPTION ("output-dir", o->output_dir, "Write a file for each output, not JSON Lines",
                     "DIR"),
    TPU_TEXT_OPTION ("format", o->format, "Of those files: bin (the default), npy or json",
                     "FORMAT"),
    TPU_FLAG_OPTION ("dequantize", o->dequantise, "Give quantised outputs as float32"),
    TPU_FLAG_OPTION ("ignore-outputs", o->ignore_outputs, "Discard the outputs, for timing"),
    { NULL },
  };
  GOptionEntry elements[N_PROPERTIES + 1] = { { NULL } };
  const TpuOptionSection sections[] = {
    { "Options", general },
    { "For pictures, videos, folders and URIs", media },
    { "For those too, as on the elements", elements },
    { "For tensors", tensors },
    { NULL },
  };

  for (guint i = 0; i < N_PROPERTIES; i++)
    elements[i] = (GOptionEntry) TPU_TEXT_OPTION (properties[i].name, o->properties[i],
                                                  properties[i].about, properties[i].value);
  if (!tpu_command_parse_sections (words, "MODEL [MEDIA...]", sections))
    return FALSE;
  if (!(o->checkpoint_interval >= 0 && o->checkpoint_interval <= MAX_SECONDS))
    return tpu_set_usage_error (error, "--checkpoint-interval must be 0 to %d.", MAX_SECONDS);
  if ((*words)[2]) {
    if (*find_property (o, "hide-areas") && !o->annotate)
      return tpu_set_usage_error (
          error, "--hide-areas needs --annotate DIR, for the copies to hide them in.");
    return choose_regions (o, error) && check_filters (o, error) &&
           check_unused (tensors,
                         "tensors, and cannot go with MEDIA, whose results go to --output FILE "
                         "and --annotate DIR.",
                         error);
  }
  return check_unused (media, "MEDIA, and none is given.", error) &&
         check_unused (elements, "MEDIA, and none is given.", error);
}

static gint
run_media (const TpuRunBasis *basis, const Options *options, gchar **words)
{
  TpuPlayerProperty given[N_PROPERTIES + 1] = { { NULL } };
  TpuMediaRunSettings settings = {
    .words = (const gchar *const *) words,
    .output = g_strcmp0 (options->output, "-") == 0 ? NULL : options->output,
    .copy_folder = options->annotate,
    .player = { basis->config, given, DEFAULT_TIMEOUT, .annotates = options->annotate != NULL,
                .tracks = options->track, .is_durable = options->checkpoint != NULL },
  };
  g_autoptr (GError) error = NULL;

  for (guint i = 0, count = 0; i < N_PROPERTIES; i++) {
    if (options->properties[i])
      given[count++] =
          (TpuPlayerProperty){ properties[i].element, properties[i].name, options->properties[i] };
  }
  if (options->checkpoint && !settings.output)
    tpu_set_usage_error (&error, "--checkpoint needs --output FILE: what went to standard output "
                                 "cannot be checked or taken back.");
  else if (options->annotate &&
           (!*options->annotate || g_file_test (options->annotate, G_FILE_TEST_IS_REGULAR)))
    tpu_set_usage_error (&error, "--annotate needs the folder for the copies, and '%s' is none.",
                         options->annotate);
  else
    tpu_command_parse_count ("timeout", options->timeout, 1, MAX_SECONDS, &settings.player.timeout,
                             &error);
  return error ? tpu_command_fail (error) : tpu_run_media (basis, &settings);
}

static gint
run_tensors (const TpuRunBasis *basis, const Options *options)
{
  TpuTensorRunSettings settings = {
    .inputs = (const gchar *const *) options->inputs,
    .shapes = (const gchar *const *) options->shapes,
    .states = (const gchar *const *) options->states,
    .quantise = options->quantise,
    .dequantise = options->dequantise,
    .folder = options->ignore_outputs ? NULL : options->output_dir,
  };
  gboolean print = !options->output_dir && !options->ignore_outputs;
  g_autoptr (GError) error = NULL;

  while (options->format && settings.format < TPU_N_FORMATS &&
         g_ascii_strcasecmp (options->format, tpu_format_name (settings.format)) != 0)
    settings.format++;
  if (settings.format == TPU_N_FORMATS)
    tpu_set_usage_error (&error, "--format cannot be '%s'. Give bin, npy or json.",
                         options->format);
  else if (print && options->format && settings.format != TPU_FORMAT_JSON)
    tpu_set_usage_error (&error, "--format=%s needs --output-dir DIR.", options->format);
  else if (settings.folder && !*settings.folder)
    tpu_set_usage_error (&error, "--output-dir is empty. Name a folder.");
  else if (print && options->checkpoint)
    tpu_set_usage_error (&error,
                         "--checkpoint needs --output-dir DIR: what went to standard output "
                         "cannot be checked or taken back.");
  return error ? tpu_command_fail (error) : tpu_run_tensors (basis, settings, print);
}

static gint
run (gchar **args, TpuFileSet *read)
{
  g_auto (Options) options = { .checkpoint_interval = 1 };
  g_auto (GStrv) words = g_strdupv (args);
  g_auto (TpuRunIdentity) identity = { 0 };
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuKey) key = NULL;
  TpuRunBasis basis = { .identity = &identity, .read = read };

  if (!parse (&words, &options, &error))
    return error ? tpu_command_fail (error) : TPU_EXIT_USAGE;
  basis.json = options.json;
  basis.config = &options.model;
  options.model.model = g_strdup (words[1]);
  if (!tpu_model_parse_count (&options.model, "instances", options.instances, &error) ||
      !tpu_model_parse_count (&options.model, "threads", options.threads, &error) ||
      (options.checkpoint && options.model.key_file &&
       !(key = tpu_key_read (options.model.key_file, &error))))
    return tpu_command_fail (error);

  tpu_command_start_gstreamer (words[2] != NULL);
  tpu_progress_show (-1, "Loading the model");
  tpu_model_list_option_files (&options.model, read);
  if (options.checkpoint) {
    basis.checkpoint =
        (TpuCheckpointSettings){ options.checkpoint, key,
                                 (gint64) (options.checkpoint_interval * TPU_SECOND) };
    tpu_run_identity_init (&identity);
    tpu_model_identify (basis.config, identity.model);
    if (options.model.options)
      tpu_digest_add_text (identity.settings, "--options=%s", options.model.options);
    if (options.model.backend && g_ascii_strcasecmp (options.model.backend, "auto") != 0)
      tpu_digest_add_text (identity.settings, "--backend=%s", options.model.backend);
  }
  return words[2] ? run_media (&basis, &options, words + 2) : run_tensors (&basis, &options);
}

static void
note_read (const gchar *path, gpointer read)
{
  tpu_file_set_add (read, path);
}

/* The model, its side files, signatures and keys are all read before any output is opened. */
gint
tpu_command_run (gchar **args)
{
  g_autoptr (TpuFileSet) read = tpu_file_set_new ();
  gint status;

  tpu_file_observe_reads (note_read, read);
  status = run (args, read);
  tpu_file_observe_reads (NULL, NULL);
  return status;
}

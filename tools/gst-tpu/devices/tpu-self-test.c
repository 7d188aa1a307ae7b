/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses the devices to try with one model, and frames the report for their owner to send us. */

#include "tpu-commands.h"

#include "infer/tpu-model-file.h"
#include "runtime/tpu-options.h"
#include "store/tpu-address.h"
#include "tpu-device-test.h"
#include "tpu-model-options.h"
#include "tpu-report.h"

#include <gst/gst.h>
#include <string.h>
#include <sys/utsname.h>

#define DEFAULT_RUNS 200
#define MAX_RUNS 1000000

/* One device to test. */
typedef struct {
  TpuTarget target;
  gchar *address;      /* (nullable): the model's on this server alone */
  GHashTable *options; /* those for this device */
} Subject;

static void
subject_clear (gpointer data)
{
  Subject *subject = data;

  g_free (subject->address);
  g_clear_pointer (&subject->options, g_hash_table_unref);
}

static GArray *
resolve (const TpuModelFile *file, const gchar *devices, const gchar *backend, GError **error)
{
  g_autofree gchar *shown = g_filename_display_name (file->path);

  return tpu_resolve (
      &(TpuSource){ shown, file->address ? NULL : file->bytes, .address = file->address }, devices,
      backend, error);
}

static gboolean
add_subjects (GArray *subjects, const TpuModelFile *file, const gchar *devices,
              const gchar *backend, GError **error)
{
  g_autoptr (GArray) targets = resolve (file, devices, backend, error);

  for (guint i = 0; targets && i < targets->len; i++) {
    Subject subject = { g_array_index (targets, TpuTarget, i),
                        .address = g_strdup (file->address) };

    g_array_append_val (subjects, subject);
  }
  return targets != NULL;
}

/* Gives each server an address of its own. The whole one is known to be well formed. */
static gboolean
add_servers (GArray *subjects, TpuModelFile file, const gchar *backend, GError **error)
{
  const gchar *whole = file.address, *start = strstr (whole, "://") + strlen ("://");
  g_autofree gchar *list = g_strndup (start, strcspn (start, "/"));
  g_auto (GStrv) hosts = g_strsplit (list, ",", 0);

  for (gchar **host = hosts; *host; host++) {
    g_autofree gchar *address = g_strdup_printf ("%.*s%s%s", (gint) (start - whole), whole,
                                                 g_strstrip (*host), start + strlen (list));

    file.address = address;
    if (!add_subjects (subjects, &file, NULL, backend, error))
      return FALSE;
    tpu_report_hide_server (*host);
  }
  return TRUE;
}

static gboolean
find_subjects (GArray *subjects, const TpuModelFile *file, const TpuModelConfig *config,
               GError **error)
{
  g_autoptr (GArray) usual = resolve (file, config->device, config->backend, error);
  g_autoptr (GPtrArray) listed = NULL;

  if (!usual)
    return FALSE;
  if (file->address)
    return add_servers (subjects, *file, config->backend, error);
  if (config->device)
    return add_subjects (subjects, file, config->device, config->backend, error);
  listed = tpu_device_list (NULL);
  for (guint i = 0; i < listed->len; i++) {
    const gchar *id = tpu_device_get_id (listed->pdata[i]);

    if (!tpu_device_shares_cpu (listed->pdata[i]))
      add_subjects (subjects, file, id, config->backend, NULL);
  }
  return TRUE;
}

static gboolean
share_out_options (GArray *subjects, const gchar *text, GError **error)
{
  g_autoptr (GPtrArray) devices = g_ptr_array_new ();

  for (guint i = 0; i < subjects->len; i++)
    g_ptr_array_add (devices, g_array_index (subjects, Subject, i).target.device);
  for (guint i = 0; i < subjects->len; i++) {
    Subject *subject = &g_array_index (subjects, Subject, i);

    if (!(subject->options = tpu_options_parse (text, subject->target.device, devices, error)))
      return FALSE;
  }
  return TRUE;
}

/* Returns: (transfer full): @subject's options as a user writes them. For @showing, a value is
 * left out unless the back end knows that it names no file. */
static gchar *
join_options (const Subject *subject, gboolean showing)
{
  const TpuBackend *backend = subject->target.backend;
  g_autoptr (GList) names =
      g_list_sort (g_hash_table_get_keys (subject->options), (GCompareFunc) strcmp);
  GString *text = g_string_new (NULL);

  for (const GList *name = names; name; name = name->next) {
    gboolean is_safe = backend->is_safe_option && backend->is_safe_option (name->data);
    g_autoptr (GString) value = g_string_new (
        showing && !is_safe ? TPU_HIDDEN : g_hash_table_lookup (subject->options, name->data));

    g_string_replace (value, ",", "\\,", 0);
    /* The space keeps a value's last backslash from escaping the comma. */
    if (name->prev)
      g_string_append (text, showing ? "," : " ,");
    g_string_append_printf (text, "%s=%s", (const gchar *) name->data, value->str);
  }
  return g_string_free (text, FALSE);
}

static void
add_clean (GString *json, const gchar *key, const gchar *text)
{
  g_autofree gchar *clean = tpu_report_clean (text);

  tpu_json_add_text (json, key, clean);
}

/* Ends the open object of @json, for a device or the reference. */
static void
end_part (GString *json, const GError *error)
{
  g_autofree gchar *clean = tpu_report_clean (error ? error->message : NULL);

  tpu_json_add_text (json, "error", clean);
  tpu_json_end_object (json);
  if (!error)
    return;
  tpu_report_say ("  FAILED: %s", error->message);
  /* The owner may need the path or the server to mend it. */
  if (!g_str_equal (clean, error->message))
    tpu_command_say ("In full, and no part of the report: %s", error->message);
}

static void
describe_system (GString *json)
{
  g_autoptr (GRegex) regex =
      g_regex_new ("^(?:model name|Model)\\s*: (.*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
  g_autofree gchar *cpuinfo = NULL, *system = NULL, *gstreamer = gst_version_string ();
  g_autofree gchar *release = g_get_os_info (G_OS_INFO_KEY_PRETTY_NAME);
  g_auto (GStrv) parts = NULL;
  struct utsname kernel;

  uname (&kernel);
  g_file_get_contents ("/proc/cpuinfo", &cpuinfo, NULL, NULL);
  parts = g_regex_split (regex, cpuinfo ? cpuinfo : "", 0);
  system =
      g_strdup_printf ("%s %s %s, %s, %s, %s", kernel.sysname, kernel.release, kernel.machine,
                       release ? release : "an unknown distribution",
                       g_strv_length (parts) > 1 ? parts[1] : "an unknown processor", gstreamer);
  tpu_report_say (PACKAGE " " PACKAGE_VERSION " on %s", system);
  tpu_json_add_text (json, "version", PACKAGE_VERSION);
  tpu_json_add_text (json, "system", system);
}

/* Opens the object @key in @json. */
static void
describe_model (GString *json, const gchar *key, const gchar *title, const TpuModelFile *file)
{
  g_autofree gchar *name =
      file->address ? g_strdup (file->path) : g_filename_display_basename (file->path);
  g_autofree gchar *digest =
      file->address ? NULL : g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, file->bytes);

  tpu_report_say ("%s: %s%s%s", title, name, digest ? ", SHA-256 " : "", digest ? digest : "");
  tpu_json_begin_object (json, key);
  add_clean (json, "name", name);
  tpu_json_add_text (json, "sha256", digest);
}

/* The reference runs with the defaults, whatever the devices are given. */
static gboolean
test_reference (TpuTestBed *bed, TpuModelConfig config, const TpuModelFile *file, GString *json)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *title =
      g_strdup_printf ("Reference, on the CPU (%s)",
                       tpu_device_get_version (tpu_device_open (TPU_DEVICE_CPU, NULL)));

  config.device = TPU_DEVICE_CPU;
  config.backend = config.options = NULL;
  describe_model (json, "reference", title, file);
  if (!tpu_test_bed_load_reference (bed, &config, json, &error))
    g_clear_pointer (&bed->reference, tpu_vision_model_unref);
  end_part (json, error);
  return !error;
}

static gboolean
test_subject (TpuTestBed *bed, TpuModelConfig config, const Subject *subject, GString *json)
{
  const TpuTarget *target = &subject->target;
  const gchar *id = tpu_device_get_id (target->device);
  const gchar *version = tpu_device_get_version (target->device);
  g_autofree gchar *options = join_options (subject, FALSE), *shown = join_options (subject, TRUE);
  gboolean is_fp32 = g_strcmp0 (g_hash_table_lookup (subject->options, "precision"), "fp32") == 0;
  g_autoptr (GError) error = NULL;

  config.options = options;
  config.device = subject->address ? NULL : id;
  config.model = subject->address ? subject->address : config.model;
  tpu_report_say ("%s: %s", id, subject->address ? "a server" : version);
  tpu_report_say ("  through %s%s%s", target->backend->name, *shown ? ", with " : "", shown);
  tpu_json_begin_object (json, NULL);
  add_clean (json, "id", id);
  add_clean (json, "version", version);
  tpu_json_add_text (json, "backend", target->backend->name);
  add_clean (json, "options", shown);
  if (tpu_device_test (bed, target, &config, is_fp32, json, &error))
    tpu_report_say ("  passed%s", bed->reference ? "" : ", but was not compared with the CPU");
  end_part (json, error);
  return !error;
}

static void
say_no_device (const TpuModelFile *file)
{
  g_autoptr (GArray) targets = resolve (file, TPU_DEVICE_CPU, NULL, NULL);

  if (targets)
    tpu_report_say ("No device but the CPU can take this model. `gst-tpu devices` lists them, and "
                    "--device names one that is not listed.");
  else
    tpu_report_say ("No Coral was found. Plug one in, and check that gst-tpu was built with "
                    "libusb.");
}

/* @reference is NULL where the CPU has no model to run. */
static gboolean
test_all (TpuTestBed *bed, const TpuModelConfig *config, const TpuModelFile *file,
          const TpuModelConfig *reference, const TpuModelFile *reference_file,
          const GArray *subjects, GString *json)
{
  gboolean can_test = subjects->len > 0;
  guint n_passed = 0;

  describe_system (json);
  describe_model (json, "model", "Model", file);
  tpu_json_end_object (json);
  if (!can_test)
    say_no_device (file);
  /* A file that is compiled for a delegate looks like one for the CPU until it is loaded. */
  if (can_test && reference)
    can_test = test_reference (bed, *reference, reference_file, json) || reference_file == file;
  else
    tpu_json_add_null (json, "reference");

  tpu_json_begin_list (json, "devices");
  for (guint i = 0; can_test && i < subjects->len; i++)
    n_passed += test_subject (bed, *config, &g_array_index (subjects, Subject, i), json);
  tpu_json_end_list (json);
  if (!can_test)
    return FALSE;
  if (!bed->reference)
    tpu_report_say ("To compare with the CPU, give --reference the file that the model was made "
                    "from.");
  tpu_report_say ("%u of %u passed. Please send this report to gst-tpu's maintainers.", n_passed,
                  subjects->len);
  return n_passed == subjects->len;
}

static gint
self_test (TpuTestBed *bed, const TpuModelConfig *config, const gchar *reference_path,
           gboolean wants_json)
{
  g_autoptr (GArray) subjects = g_array_new (FALSE, FALSE, sizeof (Subject)), on_cpu = NULL;
  g_auto (TpuModelFile) file = { 0 }, other = { 0 };
  const TpuModelFile *reference_file = reference_path ? &other : &file;
  g_autoptr (GString) json = tpu_command_begin_json ();
  g_autoptr (GError) error = NULL;
  TpuModelConfig reference = *config;
  gboolean passed;

  g_array_set_clear_func (subjects, subject_clear);
  reference.model = reference_path ? reference_path : config->model;
  if (!tpu_model_file_read (&file, config, &error) ||
      (reference_path && !tpu_model_file_read (&other, &reference, &error)) ||
      !find_subjects (subjects, &file, config, &error) ||
      !share_out_options (subjects, config->options, &error))
    return tpu_command_fail (error);
  on_cpu = resolve (reference_file, TPU_DEVICE_CPU, NULL, reference_path ? &error : NULL);
  if (error)
    return tpu_command_fail (error);

  if (wants_json)
    tpu_report_gather ();
  passed =
      test_all (bed, config, &file, on_cpu ? &reference : NULL, reference_file, subjects, json);
  if (wants_json) {
    g_autofree gchar *report = tpu_report_take ();

    tpu_json_add_flag (json, "passed", passed);
    tpu_json_add_text (json, "report", report);
    tpu_command_print_json (json);
  }
  return passed ? TPU_EXIT_OK : TPU_EXIT_FAILED;
}

gint
tpu_command_self_test (gchar **args)
{
  g_auto (TpuModelConfig) options = { 0 };
  g_auto (GStrv) devices = NULL, shapes = NULL;
  g_autofree gchar *runs = NULL, *reference = NULL, *ids = NULL;
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    TPU_LIST_OPTION ("device", devices, "Devices to try, one by one; by default all but the CPU",
                     "ID,..."),
    TPU_TEXT_OPTION ("reference", reference, "The CPU's model, where MODEL is compiled or served",
                     "FILE"),
    TPU_TEXT_OPTION ("runs", runs, "Inferences in each of the two rounds (200)", "N"),
    TPU_LIST_OPTION ("shape", shapes, "The shape of an input that has free dimensions",
                     "NAME=DIMS"),
    tpu_model_option (&options, "description"),
    TPU_ENGINE_OPTIONS (options),
    TPU_KEY_OPTIONS (options),
    TPU_FLAG_OPTION ("json", json, "Print JSON"),
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_auto (TpuTestBed) bed = { .n_runs = DEFAULT_RUNS };
  g_autoptr (GError) error = NULL;
  TpuModelConfig config;

  if (!tpu_command_parse (&words, "MODEL", entries))
    return TPU_EXIT_USAGE;
  if (!tpu_command_parse_count ("runs", runs, TPU_N_SAMPLES, MAX_RUNS, &bed.n_runs, &error))
    return tpu_command_fail (error);
  ids = devices ? g_strjoinv (",", devices) : NULL;
  config = options;
  config.model = words[1];
  config.device = ids;
  bed.shapes = (const gchar *const *) shapes;
  return self_test (&bed, &config, reference, json);
}

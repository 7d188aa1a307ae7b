/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-api.h"

#define FIRST_WITH_TELEMETRY 29 /* on Linux, as a minor version of 1 */

TpuOrt tpu_ort;

static GPrivate logged_error = G_PRIVATE_INIT (g_free);

/* Returns: (transfer full): @message as a clause, without the C++ names */
static gchar *
tidy (const gchar *message)
{
  /* "/src/model.cc:181 ns::Class::Method(Type<(T)1>&) const [with T = int] " */
  g_autoptr (GRegex) trace = g_regex_new (
      "\\S+\\.(?:cc|cpp|h):\\d+ [^()\\n]*(\\((?:[^()]++|(?1))*\\))(?:::<[^>]*>| const)*"
      "(?: \\[with [^]]*\\])? |\\[ONNXRuntimeError\\] : \\d+ : \\w+ : |\\[ERROR\\] ",
      0, 0, NULL);
  g_autofree gchar *valid = g_utf8_make_valid (message, -1);
  gchar *text = g_regex_replace_literal (trace, valid, -1, 0, "", 0, NULL);

  if (!text)
    text = g_steal_pointer (&valid);
  g_strstrip (g_strdelimit (text, "\n", ' '));
  if (g_str_has_suffix (text, "."))
    text[strlen (text) - 1] = '\0';
  return text;
}

gboolean
tpu_ort_says_provider_failed (const gchar *message)
{
  return message && (strstr (message, "SetupBackend failed") ||
                     strstr (message, "OrtEp::GetCapability() for"));
}

static void
on_log (void *user_data, unsigned severity, const char *category, const char *id,
        const char *location, const char *message)
{
  const gchar *last = g_private_get (&logged_error);

  if (severity >= TPU_ORT_LOGGING_LEVEL_ERROR && !tpu_ort_says_provider_failed (last))
    g_private_replace (&logged_error, tidy (message));
  g_log (G_LOG_DOMAIN,
         severity >= TPU_ORT_LOGGING_LEVEL_WARNING ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_DEBUG, "%s",
         message);
}

gchar *
tpu_ort_take_logged_error (void)
{
  gchar *message = g_private_get (&logged_error);

  g_private_set (&logged_error, NULL);
  return message;
}

gboolean
tpu_ort_check (OrtStatus *status, GError **error)
{
  if (!status)
    return TRUE;

  g_autofree gchar *message = tidy (tpu_ort.GetErrorMessage (status));
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_FAILED, message);
  tpu_ort.ReleaseStatus (status);
  return FALSE;
}

gchar *
tpu_ort_take_string (char *text)
{
  gchar *copy = g_strdup (text);

  tpu_ort_check (tpu_ort.AllocatorFree (tpu_ort.allocator, text), NULL);
  return copy;
}

static gboolean
is_older (const gchar *version, guint minor)
{
  return g_str_has_prefix (version, "1.") && g_ascii_strtoull (version + 2, NULL, 10) < minor;
}

/* Asked for a table that is too new, the library complains on the terminal.
 * Returns: (transfer none) (nullable) */
static const TpuOrtSlot *
find_slots (const TpuOrtBase *base, guint api_version)
{
  return is_older (base->get_version (), api_version) ? NULL : base->get_slots (api_version);
}

static gboolean
bind_slots (GModule *module, GError **error)
{
  const TpuOrtBase *(*get_base) (void);

  if (!g_module_symbol (module, "OrtGetApiBase", (gpointer *) &get_base)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "'%s' is not ONNX Runtime: it has no OrtGetApiBase. Install ONNX Runtime 1.%d or "
                 "later, or set GST_TPU_ONNXRUNTIME_LIBRARY to its library.",
                 g_module_name (module), TPU_ORT_API_VERSION);
    return FALSE;
  }

  const gchar *version = get_base ()->get_version ();
  const TpuOrtSlot *slots = find_slots (get_base (), TPU_ORT_API_VERSION);

  if (!slots) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "'%s' is ONNX Runtime %s, which lacks the interface of 1.%d. Install that version "
                 "or a later 1.x.",
                 g_module_name (module), version, TPU_ORT_API_VERSION);
    return FALSE;
  }

  /* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a type */
#define BIND(position, result, name, parameters)                                                   \
  tpu_ort.name = (result (*) parameters) slots[position];
  TPU_ORT_SLOTS (BIND)
  slots = find_slots (get_base (), TPU_ORT_PLUGIN_API_VERSION);
  if (slots) {
    TPU_ORT_PLUGIN_SLOTS (BIND)
  }
  slots = find_slots (get_base (), TPU_ORT_ASSIGNMENT_API_VERSION);
  if (slots) {
    TPU_ORT_ASSIGNMENT_SLOTS (BIND)
  }
#undef BIND
  /* NOLINTEND(bugprone-macro-parentheses) */
  tpu_ort.version = version;
  return TRUE;
}

/* Creating an environment stores an id for the machine and sends an event, before
 * DisableTelemetryEvents() can be called. Only this variable prevents that, and a library must not
 * set it, as other threads may be reading the environment. */
static gboolean
check_telemetry (GModule *module, GError **error)
{
  if (is_older (tpu_ort.version, FIRST_WITH_TELEMETRY) ||
      g_strcmp0 (g_getenv ("ORT_DISABLE_TELEMETRY"), "1") == 0)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "'%s' is ONNX Runtime %s, which may report to its maker when it starts, and has no "
               "call to prevent that. "
               "Start the program with ORT_DISABLE_TELEMETRY=1 in its environment, or use a "
               "version before 1.%d.",
               g_module_name (module), tpu_ort.version, FIRST_WITH_TELEMETRY);
  return FALSE;
}

static gboolean
read_providers (GError **error)
{
  char **names;
  int count;

  if (!tpu_ort_check (tpu_ort.GetAvailableProviders (&names, &count), error))
    return FALSE;

  tpu_ort.providers = g_new0 (gchar *, count + 1);
  for (int i = 0; i < count; i++)
    tpu_ort.providers[i] = g_strdup (names[i]);
  tpu_ort_check (tpu_ort.ReleaseAvailableProviders (names, count), NULL);
  return TRUE;
}

static gboolean
start (GError **error)
{
  static const gchar *const names[] = { "libonnxruntime.so.1", "libonnxruntime.so", NULL };
  g_autoptr (GError) cause = NULL;

  GModule *module = tpu_host->open_library (
      "onnxruntime", names, "Install ONNX Runtime (libonnxruntime-dev), or run scripts/setup.",
      error);
  if (!module || !bind_slots (module, error) || !check_telemetry (module, error))
    return FALSE;

  if (tpu_ort_check (tpu_ort.CreateEnvWithCustomLogger (on_log, NULL, TPU_ORT_LOGGING_LEVEL_WARNING,
                                                        PACKAGE, &tpu_ort.env),
                     &cause) &&
      tpu_ort_check (tpu_ort.DisableTelemetryEvents (tpu_ort.env), &cause) &&
      tpu_ort_check (tpu_ort.GetAllocatorWithDefaultOptions (&tpu_ort.allocator), &cause) &&
      tpu_ort_check (tpu_ort.CreateCpuMemoryInfo (TPU_OrtDeviceAllocator, TPU_OrtMemTypeDefault,
                                                  &tpu_ort.cpu_memory),
                     &cause) &&
      read_providers (&cause)) {
    g_info ("Opened ONNX Runtime %s from '%s'", tpu_ort.version, g_module_name (module));
    return TRUE;
  }

  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "ONNX Runtime %s in '%s' does not start: %s. Install it again.", tpu_ort.version,
               g_module_name (module), cause ? cause->message : "no reason given");
  return FALSE;
}

gboolean
tpu_ort_open (GError **error)
{
  static GMutex lock;
  static gboolean started;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!started)
    started = start (error);
  return started;
}

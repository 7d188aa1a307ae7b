/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The Edge TPU back end: its table, and runs. */

#include "formats/tflite/tpu-tflite-file.h"
#include "tpu-choices.h"
#include "tpu-coral-binding.h"
#include "tpu-coral-stick.h"

#define NAME "edgetpu"
#define MAX_STICKS 128
#define MAX_TIMEOUT 600000

const TpuHost *tpu_host;

struct _TpuInstance {
  gchar *name;
  TpuCoralPackage *package;
  TpuCoralBinding binding;
  TpuCoralProgram *program;

  guint number;
  TpuCoralSettings settings;
  gboolean wants_clock; /* the user chose one */
  GMutex attach_lock;
  TpuCoralStick *stick; /* atomic; NULL until it is attached */
};

/* Ahead of LiteRT, which knows the file for one of its own. */
static guint
coral_probe (GBytes *model)
{
  return tpu_tflite_declares_operator (model, TFLITE_EDGETPU_OPERATOR)
             ? tpu_tflite_file_probe (model) + 1
             : 0;
}

static void
report_stick (const gchar *id, const gchar *version, TpuDeviceFunc func, gpointer user_data)
{
  func (&(TpuDeviceInfo){ id, NAME, version, TPU_DEVICE_MAY_VANISH, .max_instances = 1 },
        user_data);
}

/* Where libusb does not start there are no sticks, which is nothing to complain of. */
static gboolean
coral_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  libusb_context *context;
  GArray *ports;

  if (libusb_init (&context) != 0)
    return TRUE;
  ports = tpu_coral_ports_scan (context);
  for (guint i = 0; i < ports->len; i++) {
    const TpuCoralPort *port = &g_array_index (ports, TpuCoralPort, i);
    g_autofree gchar *id = g_strdup_printf (NAME ":%u", port->number);
    g_autofree gchar *version = g_strconcat ("Coral USB Accelerator on port ", port->path, NULL);

    report_stick (id, version, func, user_data);
  }
  g_array_unref (ports);
  libusb_exit (context);
  return TRUE;
}

static void
count_device (const TpuDeviceInfo *info, gpointer count)
{
  ++*(guint *) count;
}

static guint
count_sticks (void)
{
  guint count = 0;

  coral_list_devices (count_device, &count, NULL);
  return count;
}

/* "edgetpu" is every stick, or the first that will come. A stick need not be there yet. */
static gboolean
coral_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  g_autofree gchar *lower = g_ascii_strdown (id ? id : NAME, -1);

  if (g_str_has_prefix (lower, NAME ":"))
    report_stick (lower, "", func, user_data);
  else if (g_str_equal (lower, NAME) && count_sticks () > 0)
    coral_list_devices (func, user_data, NULL);
  else if (g_str_equal (lower, NAME))
    report_stick (NAME ":0", "", func, user_data);
  return TRUE;
}

static gboolean
coral_is_safe_option (const gchar *name)
{
  return g_strv_contains ((const gchar *const[]){ "clock", "firmware", "timeout", NULL }, name);
}

static void
coral_unload (TpuInstance *instance)
{
  g_clear_pointer (&instance->stick, tpu_coral_stick_release);
  g_clear_pointer (&instance->program, tpu_coral_program_free);
  tpu_coral_binding_clear (&instance->binding);
  g_clear_pointer (&instance->package, tpu_coral_package_free);
  g_mutex_clear (&instance->attach_lock);
  g_free (instance->name);
  g_free (instance);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuInstance, coral_unload)

static gboolean
read_settings (TpuInstance *instance, const TpuLoadSettings *settings, GError **error)
{
  static const TpuOptionChoice choices[] = { { "clock", { TPU_CORAL_CLOCK_NAMES } },
                                             { "firmware", { "auto", "reload" } } };
  g_autoptr (GHashTable) others = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  guint64 timeout = TPU_CORAL_DEFAULT_TIMEOUT, number;
  guint chosen[G_N_ELEMENTS (choices)];
  gpointer name, value;
  GHashTableIter iter;

  if (!g_ascii_string_to_unsigned (settings->device + strlen (NAME ":"), 10, 0, MAX_STICKS - 1,
                                   &number, NULL)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                 "There is no device '%s'. Set device= to " NAME ":0, " NAME ":1 and so on.",
                 settings->device);
    return FALSE;
  }
  if (!tpu_choices_parse (settings, "The Coral", choices, G_N_ELEMENTS (choices), chosen, others,
                          error))
    return FALSE;
  for (g_hash_table_iter_init (&iter, others); g_hash_table_iter_next (&iter, &name, &value);) {
    if (!g_str_equal (name, "timeout") ||
        !g_ascii_string_to_unsigned (value, 10, 1, MAX_TIMEOUT, &timeout, NULL)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "The Coral has no option '%s=%s'. Its options are: clock=high|max|medium|low, "
                   "firmware=auto|reload, and timeout=1 to %d milliseconds.",
                   (const gchar *) name, (const gchar *) value, MAX_TIMEOUT);
      return FALSE;
    }
  }
  instance->number = number;
  instance->settings = (TpuCoralSettings){ chosen[0], chosen[1] != 0, timeout };
  instance->wants_clock = g_hash_table_contains (settings->options, "clock");
  return TRUE;
}

static TpuInstance *
coral_load (const TpuLoadSettings *settings, GError **error)
{
  g_autoptr (TpuInstance) instance = g_new0 (TpuInstance, 1);

  g_mutex_init (&instance->attach_lock);
  instance->name = g_strdup (settings->name);
  if (!read_settings (instance, settings, error) ||
      !(instance->package = tpu_coral_package_new (settings->model, settings->name, error)) ||
      !tpu_coral_package_check (instance->package, settings->name, error) ||
      !tpu_coral_binding_init (&instance->binding, instance->package, settings->name, error))
    return NULL;
  instance->program = tpu_coral_program_new (instance->package);
  return g_steal_pointer (&instance);
}

static void
add_device_layers (GArray *to, const GArray *from)
{
  for (guint i = 0; i < from->len; i++)
    g_array_append_val (to, g_array_index (from, TpuCoralLayer, i).layer);
}

static void
fill_signature (TpuSignature *signature, const TpuCoralPackage *package, const GArray *inputs,
                const GArray *outputs)
{
  g_array_append_vals (signature->inputs, inputs->data, inputs->len);
  g_array_append_vals (signature->outputs, outputs->data, outputs->len);
  add_device_layers (signature->device_inputs, package->inference->inputs);
  add_device_layers (signature->device_outputs, package->inference->outputs);
  signature->cache_token = package->caching ? package->caching->token : 0;
}

static gboolean
coral_describe (TpuInstance *instance, TpuSignature *signature, GError **error)
{
  fill_signature (signature, instance->package, instance->binding.inputs,
                  instance->binding.outputs);
  signature->custom_op = instance->binding.is_whole ? NULL : TFLITE_EDGETPU_OPERATOR;
  return TRUE;
}

static gboolean
coral_read_layers (GBytes *model, const gchar *name, TpuSignature *signature, GError **error)
{
  g_autoptr (TpuCoralPackage) package = tpu_coral_package_new (model, name, error);
  g_auto (TpuTfliteFile) file = { 0 };

  if (!package || !tpu_tflite_file_read (&file, model, name, error))
    return FALSE;
  fill_signature (signature, package, file.inputs, file.outputs);
  return TRUE;
}

static gboolean
acquire_stick (TpuInstance *instance, GError **error)
{
  static const gchar *const clocks[] = { TPU_CORAL_CLOCK_NAMES };
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&instance->attach_lock);
  TpuCoralStick *stick;
  TpuCoralClock clock;

  if (instance->stick)
    return TRUE;
  if (!(stick = tpu_coral_stick_acquire (instance->number, &instance->settings, error)))
    return FALSE;
  clock = tpu_coral_stick_get_settings (stick)->clock;
  if (instance->wants_clock && clock != instance->settings.clock) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "'%s' asks for clock=%s, but another model has " NAME ":%u at clock=%s. Give all "
                 "the models on a stick the same.",
                 instance->name, clocks[instance->settings.clock], instance->number, clocks[clock]);
    tpu_coral_stick_release (stick);
    return FALSE;
  }
  g_atomic_pointer_set (&instance->stick, stick);
  return TRUE;
}

static gboolean
coral_attach (TpuInstance *instance, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (acquire_stick (instance, &cause) && tpu_coral_stick_wait (instance->stick, &cause))
    return TRUE;

  if (count_sticks () > 0 || !tpu_coral_usb_says_absent (cause))
    g_propagate_error (error, g_steal_pointer (&cause));
  else
    g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE,
                 "'%s' is compiled for a Coral Edge TPU, and no Coral is plugged in. Plug one in, "
                 "or use the uncompiled file, usually the one without '_edgetpu' in its name.",
                 instance->name);
  return FALSE;
}

static gboolean
coral_is_ready (TpuInstance *instance, GError **error)
{
  TpuCoralStick *stick = g_atomic_pointer_get (&instance->stick);

  if (stick)
    return tpu_coral_stick_is_ready (stick, error);
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE, "The Coral " NAME ":%u is not open.",
               instance->number);
  return FALSE;
}

static gboolean
is_cancelled (gpointer run)
{
  return tpu_host->is_cancelled (run);
}

static gboolean
write_outputs (TpuInstance *instance, TpuRun *run, GError **error)
{
  const GArray *outputs = instance->binding.outputs;

  for (guint i = 0; i < outputs->len; i++) {
    gpointer data;
    gsize size;

    if (!run->wanted[i])
      continue;
    data = tpu_host->get_output (run, i, &g_array_index (outputs, TpuLayer, i).shape, &size, error);
    if (!data)
      return FALSE;
    tpu_coral_binding_get_output (&instance->binding, instance->program, i, data);
  }
  return TRUE;
}

static const gchar *
coral_get_precision (TpuInstance *instance)
{
  return "int8";
}

static gboolean
coral_run (TpuInstance *instance, TpuRun *run, GError **error)
{
  TpuCoralRun stick_run = { instance->package, .is_cancelled = is_cancelled, .user_data = run };
  gboolean ok;

  if (!g_atomic_pointer_get (&instance->stick) && !coral_attach (instance, error))
    return FALSE;
  for (guint i = 0; i < instance->package->inference->inputs->len; i++) {
    const TpuRunInput *input = &run->inputs[instance->binding.sources[i]];

    tpu_coral_program_set_input (instance->program, i, input->data, input->size);
  }
  stick_run.caching = tpu_coral_program_get_caching (instance->program);
  stick_run.inference = tpu_coral_program_get_inference (instance->program);
  ok = tpu_coral_stick_run (instance->stick, &stick_run, error);
  for (guint kind = 0; kind < G_N_ELEMENTS (stick_run.spans); kind++) {
    if (stick_run.spans[kind].completed)
      tpu_host->add_event (run, kind, stick_run.spans[kind].submitted,
                           stick_run.spans[kind].completed);
  }
  return ok && write_outputs (instance, run, error);
}

static void
coral_cancel (TpuInstance *instance)
{
  TpuCoralStick *stick = g_atomic_pointer_get (&instance->stick);

  if (stick)
    tpu_coral_stick_wake (stick);
}

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  static const TpuAccelerator accelerator = {
    .title = "a Coral Edge TPU",
    .compiler = "edgetpu_compiler, as a quantised TFLite model",
    .host = "litert",
    .read_layers = coral_read_layers,
  };
  static const TpuBackend backend = {
    .abi_version = TPU_BACKEND_ABI,
    .name = NAME,
    .format = "Edge TPU",
    .accelerator = &accelerator,
    .probe = coral_probe,
    .list_devices = coral_list_devices,
    .find_devices = coral_find_devices,
    .is_safe_option = coral_is_safe_option,
    .load = coral_load,
    .attach = coral_attach,
    .is_ready = coral_is_ready,
    .describe = coral_describe,
    .get_precision = coral_get_precision,
    .run = coral_run,
    .cancel = coral_cancel,
    .unload = coral_unload,
  };

  tpu_host = host;
  return &backend;
}

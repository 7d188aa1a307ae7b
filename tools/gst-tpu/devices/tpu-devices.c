/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-commands.h"

#include "runtime/tpu-device.h"
#include "runtime/tpu-modules.h"

/* The back ends that are absent altogether, or did not load, have nobody to speak for them. */
static void
add_missing (GPtrArray *problems)
{
  static const struct {
    const gchar *name, *models, *needs;
  } known[] = {
    { "edgetpu", "on a Coral", "libusb" },
    { "kserve", "on a server", "libcurl" },
    { "litert", "in .tflite files", NULL },
    { "onnxruntime", "in .onnx files", NULL },
    { "openvino", "in OpenVINO's .xml files", NULL },
  };
  const GPtrArray *backends = tpu_modules_list ();

  for (guint i = 0; i < G_N_ELEMENTS (known); i++) {
    guint at = 0;

    while (at < backends->len &&
           !g_str_equal (((const TpuBackend *) backends->pdata[at])->name, known[i].name))
      at++;
    if (at == backends->len)
      g_ptr_array_add (problems,
                       g_strdup_printf ("%s: Models %s cannot run without this back end. Install "
                                        "it, or build gst-tpu with -D%s=enabled%s%s.",
                                        known[i].name, known[i].models, known[i].name,
                                        known[i].needs ? " and " : "",
                                        known[i].needs ? known[i].needs : ""));
  }
  if (*tpu_modules_get_problems ())
    g_ptr_array_add (problems, g_strchug (g_strdup (tpu_modules_get_problems ())));
}

static void
print_json (const GPtrArray *devices, const GPtrArray *problems)
{
  g_autoptr (GString) json = tpu_command_begin_json ();

  tpu_json_begin_list (json, "devices");
  for (guint i = 0; i < devices->len; i++) {
    tpu_json_begin_object (json, NULL);
    tpu_json_add_text (json, "id", tpu_device_get_id (devices->pdata[i]));
    tpu_json_add_text (json, "kind", tpu_device_get_kind (devices->pdata[i]));
    tpu_json_add_text (json, "version", tpu_device_get_version (devices->pdata[i]));
    tpu_json_end_object (json);
  }
  tpu_json_end_list (json);
  tpu_json_begin_list (json, "problems");
  for (guint i = 0; i < problems->len; i++)
    tpu_json_add_text (json, NULL, problems->pdata[i]);
  tpu_json_end_list (json);
  tpu_command_print_json (json);
}

gint
tpu_command_devices (gchar **args)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    { NULL },
  };
  g_auto (GStrv) words = g_strdupv (args);
  g_autoptr (GPtrArray) problems = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) devices = NULL;

  if (!tpu_command_parse (&words, NULL, entries))
    return TPU_EXIT_USAGE;
  devices = tpu_device_list (problems);
  add_missing (problems);
  if (json) {
    print_json (devices, problems);
    return TPU_EXIT_OK;
  }
  for (guint i = 0; i < devices->len; i++)
    tpu_command_print ("%-14s %-5s %s", tpu_device_get_id (devices->pdata[i]),
                       tpu_device_get_kind (devices->pdata[i]),
                       tpu_device_get_version (devices->pdata[i]));
  for (guint i = 0; i < problems->len; i++)
    printf ("Not available: %s\n", (gchar *) problems->pdata[i]);
  return TPU_EXIT_OK;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* OpenVINO's library, with the hardware and the faults that the words in $STAND_IN name:
 *
 *   bf16     the CPU has bf16, in which outputs are a little off
 *   coarse   in bf16 they are far off
 *   wrong    they are far off in any precision
 *   refuses  no model compiles
 *   gpu      there is a GPU, which computes on the CPU
 *
 * Every other function is found in the real library, which this one links. It serves one model at a
 * time. */

#include <dlfcn.h>
#include <gmodule.h>

#define REAL(name) ((__typeof__ (&(name))) dlsym (RTLD_NEXT, #name))

typedef struct {
  const gchar *key, *value;
} Property;

typedef struct {
  gchar **names;
  gsize count;
} Devices;

gint ov_core_get_property (gpointer core, const gchar *device, const gchar *key, gchar **value);
gint ov_core_set_properties (gpointer core, const gchar *device, gsize count, const Property *list);
gint ov_core_get_available_devices (gpointer core, Devices *devices);
gint ov_core_compile_model_props (gpointer core, gpointer model, const gchar *device, gsize count,
                                  const Property *list, gpointer *compiled);
gint ov_compiled_model_get_property (gpointer compiled, const gchar *key, gchar **value);
gint ov_infer_request_infer (gpointer request);
gint ov_infer_request_get_output_tensor_by_index (gpointer request, gsize index, gpointer *tensor);
gint ov_tensor_data (gpointer tensor, gfloat **data);
gint ov_tensor_get_size (gpointer tensor, gsize *count);
void ov_tensor_free (gpointer tensor);

static gboolean is_in_bf16;

static gboolean
has (const gchar *word)
{
  return strstr (g_getenv ("STAND_IN"), word) != NULL;
}

gint
ov_core_get_property (gpointer core, const gchar *device, const gchar *key, gchar **value)
{
  *value = g_strdup (has ("bf16") ? "BF16 FP32" : "FP32");
  return 0;
}

gint
ov_core_set_properties (gpointer core, const gchar *device, gsize count, const Property *list)
{
  g_autofree Property *own = g_memdup2 (list, count * sizeof *list);

  is_in_bf16 = FALSE;
  for (gsize i = 0; i < count; i++) {
    if (g_str_equal (own[i].value, "bf16")) {
      is_in_bf16 = has ("bf16");
      own[i].value = "f32";
    }
  }
  return REAL (ov_core_set_properties) (core, "CPU", count, own);
}

gint
ov_core_get_available_devices (gpointer core, Devices *devices)
{
  *devices = (Devices){ g_strsplit ("CPU GPU", " ", 0), has ("gpu") ? 2 : 1 };
  return 0;
}

gint
ov_core_compile_model_props (gpointer core, gpointer model, const gchar *device, gsize count,
                             const Property *list, gpointer *compiled)
{
  return REAL (ov_core_compile_model_props) (core, model, has ("refuses") ? "ABSENT" : "CPU", count,
                                             list, compiled);
}

gint
ov_compiled_model_get_property (gpointer compiled, const gchar *key, gchar **value)
{
  *value = g_strdup (is_in_bf16 ? "bf16" : "f32");
  return 0;
}

gint
ov_infer_request_infer (gpointer request)
{
  gboolean is_far_off = has ("wrong") || (is_in_bf16 && has ("coarse"));
  gint status = REAL (ov_infer_request_infer) (request);
  gpointer tensor;
  gfloat *data;
  gsize count;

  if (status != 0 || !(is_far_off || is_in_bf16))
    return status;
  ov_infer_request_get_output_tensor_by_index (request, 0, &tensor);
  ov_tensor_data (tensor, &data);
  ov_tensor_get_size (tensor, &count);
  for (gsize i = 0; i < count; i++)
    data[i] *= is_far_off ? 0.8f : 0.998f;
  ov_tensor_free (tensor);
  return 0;
}

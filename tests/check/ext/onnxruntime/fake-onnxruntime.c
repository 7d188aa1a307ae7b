/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The real ONNX Runtime, made to claim every provider, and the version in $FAKE_ORT_VERSION. A
 * provider logs the options that it gets, refuses one called "bad", and takes no operator. A
 * session logs its configuration, and its runs fail with $FAKE_ORT_RUN_ERROR if that is set. With
 * $FAKE_ORT_REFUSES_RANGES, TensorRT refuses a range of shapes as it does for a part of a graph.
 * A session claims that a provider has its operators, unless $FAKE_ORT_IS_HONEST is set. */

#include "tpu-ort-slots.h"

#include <gmodule.h>

#define SLOT_POSITION(position, result, name, parameters) SLOT_##name = (position),
enum {
  SLOT_CreateStatus = 0,
  TPU_ORT_SLOTS (SLOT_POSITION) N_SLOTS
};

enum {
  TPU_ORT_ASSIGNMENT_SLOTS (SLOT_POSITION) N_LATER_SLOTS
};

static const TpuOrtBase *real;
static TpuOrtSlot slots[N_SLOTS];

static OrtStatus *
get_providers (const char *const **names, int *count)
{
  static const char *const all[] = { "CUDAExecutionProvider", "TensorrtExecutionProvider",
                                     "OpenVINOExecutionProvider", "QNNExecutionProvider" };

  *names = all;
  *count = G_N_ELEMENTS (all);
  return NULL;
}

static OrtStatus *
succeed (void)
{
  return NULL;
}

static OrtStatus *
create_status (unsigned code, const char *message)
{
  return ((OrtStatus * (*) (unsigned, const char *) ) slots[SLOT_CreateStatus]) (code, message);
}

static OrtStatus *
fail_run (void)
{
  return create_status (2, g_getenv ("FAKE_ORT_RUN_ERROR"));
}

static OrtStatus *
append_named (void *options, const char *provider, const char *const *keys,
              const char *const *values, size_t count)
{
  for (size_t i = 0; i < count; i++) {
    if (g_str_equal (keys[i], "bad"))
      return create_status (1, "/src/options.cc:12 void ort::Parse(const Map&) Unknown key bad.");
    if (g_str_has_prefix (keys[i], "trt_profile") && g_getenv ("FAKE_ORT_REFUSES_RANGES"))
      return create_status (1, "Following input(s) has no associated shape profiles provided: t");
    g_log ("tpu-onnxruntime", G_LOG_LEVEL_INFO, "%s %s=%s", provider, keys[i], values[i]);
  }
  return NULL;
}

static OrtStatus *
update_cuda (void *options, const char *const *keys, const char *const *values, size_t count)
{
  return append_named (options, "CUDA", keys, values, count);
}

static OrtStatus *
update_tensorrt (void *options, const char *const *keys, const char *const *values, size_t count)
{
  return append_named (options, "TensorRT", keys, values, count);
}

static OrtStatus *
append_openvino (void *options, const char *const *keys, const char *const *values, size_t count)
{
  return append_named (options, "OpenVINO", keys, values, count);
}

static OrtStatus *
configure (void *options, const char *key, const char *value)
{
  OrtStatus *(*add_entry) (void *, const char *, const char *) =
      (OrtStatus * (*) (void *, const char *, const char *) )
          real->get_slots (TPU_ORT_API_VERSION)[SLOT_AddSessionConfigEntry];

  g_log ("tpu-onnxruntime", G_LOG_LEVEL_INFO, "%s=%s", key, value);
  return add_entry (options, key, value);
}

static OrtStatus *
name_provider (const void *part, const char **name)
{
  *name = "FakeExecutionProvider";
  return NULL;
}

static const TpuOrtSlot *
get_later_slots (uint32_t api_version)
{
  static TpuOrtSlot later[N_LATER_SLOTS];
  const TpuOrtSlot *own = real->get_slots (api_version);

  if (!own || api_version != TPU_ORT_ASSIGNMENT_API_VERSION || g_getenv ("FAKE_ORT_IS_HONEST"))
    return own;
  memcpy (later, own, sizeof later);
  later[SLOT_EpAssignedSubgraph_GetEpName] = (TpuOrtSlot) name_provider;
  return later;
}

static const TpuOrtSlot *
get_slots (uint32_t api_version)
{
  static const guint unneeded[] = {
    SLOT_ReleaseAvailableProviders,
    SLOT_CreateCUDAProviderOptions,
    SLOT_ReleaseCUDAProviderOptions,
    SLOT_SessionOptionsAppendExecutionProvider_CUDA_V2,
    SLOT_CreateTensorRTProviderOptions,
    SLOT_ReleaseTensorRTProviderOptions,
    SLOT_SessionOptionsAppendExecutionProvider_TensorRT_V2,
  };

  if (api_version != TPU_ORT_API_VERSION)
    return get_later_slots (api_version);
  memcpy (slots, real->get_slots (api_version), sizeof slots);
  for (guint i = 0; i < G_N_ELEMENTS (unneeded); i++)
    slots[unneeded[i]] = (TpuOrtSlot) succeed;
  slots[SLOT_AddSessionConfigEntry] = (TpuOrtSlot) configure;
  slots[SLOT_GetAvailableProviders] = (TpuOrtSlot) get_providers;
  slots[SLOT_UpdateCUDAProviderOptions] = (TpuOrtSlot) update_cuda;
  slots[SLOT_UpdateTensorRTProviderOptions] = (TpuOrtSlot) update_tensorrt;
  slots[SLOT_SessionOptionsAppendExecutionProvider_OpenVINO_V2] = (TpuOrtSlot) append_openvino;
  slots[SLOT_SessionOptionsAppendExecutionProvider] = (TpuOrtSlot) append_named;
  if (g_getenv ("FAKE_ORT_RUN_ERROR"))
    slots[SLOT_Run] = (TpuOrtSlot) fail_run;
  return slots;
}

static const char *
get_version (void)
{
  const char *version = g_getenv ("FAKE_ORT_VERSION");

  if (version)
    return version;

  /* Without the real library this passes for one too old to be used. */
  return real ? real->get_version () : "1.0.0";
}

G_MODULE_EXPORT const TpuOrtBase *OrtGetApiBase (void);

const TpuOrtBase *
OrtGetApiBase (void)
{
  static const TpuOrtBase base = { get_slots, get_version };
  const gchar *beside = EXT_BUILD_DIR "/onnxruntime/libonnxruntime.so.1";
  GModule *module =
      g_module_open (g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : "libonnxruntime.so.1",
                     G_MODULE_BIND_LOCAL);
  const TpuOrtBase *(*get_real) (void);

  if (module && g_module_symbol (module, "OrtGetApiBase", (gpointer *) &get_real))
    real = get_real ();
  return &base;
}

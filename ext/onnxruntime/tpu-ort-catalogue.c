/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ort-catalogue.h"

#include "tpu-ort-plugins.h"
#include "tpu-ort-tensorrt.h"

/* Qualcomm builds its NPU's library for x86 too, where it computes on the CPU. It must be told
 * which chip to be, or real models fail for want of memory: 43 is the Snapdragon 8 Gen 2. */
#ifdef __x86_64__
#define QNN_REMARK "the NPU is emulated on the CPU"
#define QNN_SOC_MODEL "43"
#else
#define QNN_REMARK NULL
#define QNN_SOC_MODEL NULL
#endif

static OrtStatus *
append_cuda (OrtSessionOptions *options, const TpuOrtPairs *pairs)
{
  OrtCUDAProviderOptionsV2 *cuda;
  OrtStatus *status = tpu_ort.CreateCUDAProviderOptions (&cuda);

  if (status)
    return status;
  status = tpu_ort.UpdateCUDAProviderOptions (cuda, pairs->keys, pairs->values, pairs->count);
  if (!status)
    status = tpu_ort.SessionOptionsAppendExecutionProvider_CUDA_V2 (options, cuda);
  tpu_ort.ReleaseCUDAProviderOptions (cuda);
  return status;
}

static OrtStatus *
append_tensorrt (OrtSessionOptions *options, const TpuOrtPairs *pairs)
{
  OrtTensorRTProviderOptionsV2 *tensorrt;
  OrtStatus *status = tpu_ort.CreateTensorRTProviderOptions (&tensorrt);

  if (status)
    return status;
  status =
      tpu_ort.UpdateTensorRTProviderOptions (tensorrt, pairs->keys, pairs->values, pairs->count);
  if (!status)
    status = tpu_ort.SessionOptionsAppendExecutionProvider_TensorRT_V2 (options, tensorrt);
  tpu_ort.ReleaseTensorRTProviderOptions (tensorrt);

  /* What TensorRT declines stays on the same GPU. */
  const gchar *keys[] = { "device_id", "use_tf32" }, *values[] = { "0", "0" };
  guint count = 1;

  for (guint i = 0; i < pairs->count; i++) {
    if (g_str_equal (pairs->keys[i], "device_id"))
      values[0] = pairs->values[i];
    else if (g_str_equal (pairs->keys[i], "trt_fp16_enable") && g_str_equal (pairs->values[i], "0"))
      count = 2;
  }
  return status ? status : append_cuda (options, &(TpuOrtPairs){ keys, values, count });
}

static OrtStatus *
append_openvino (OrtSessionOptions *options, const TpuOrtPairs *pairs)
{
  return tpu_ort.SessionOptionsAppendExecutionProvider_OpenVINO_V2 (options, pairs->keys,
                                                                    pairs->values, pairs->count);
}

static OrtStatus *
append_qnn (OrtSessionOptions *options, const TpuOrtPairs *pairs)
{
  return tpu_ort.SessionOptionsAppendExecutionProvider (options, "QNN", pairs->keys, pairs->values,
                                                        pairs->count);
}

void
tpu_ort_add_default (GHashTable *table, const gchar *key, const gchar *value)
{
  if (key && value && !g_hash_table_contains (table, key))
    g_hash_table_insert (table, g_strdup (key), g_strdup (value));
}

/* The provider looks for a bare name beside ONNX Runtime, and a plug-in has its own copy. */
static void
complete_qnn (const TpuLoadSettings *settings, GHashTable *table)
{
  const TpuOrtPlugin *plugin = tpu_ort_plugins_find (settings->device);
  g_autofree gchar *folder = plugin ? g_path_get_dirname (plugin->path) : g_strdup ("");
  g_autofree gchar *path = g_build_filename (folder, "libQnnHtp.so", NULL);

  if (!g_hash_table_contains (table, "backend_type"))
    tpu_ort_add_default (table, "backend_path", path);
  tpu_ort_add_default (table, "soc_model", QNN_SOC_MODEL);
}

const TpuOrtProvider tpu_ort_providers[TPU_ORT_N_PROVIDERS] = {
  {
      .prefix = "cuda:",
      .library_name = "CUDAExecutionProvider",
      .cure = "Install the Python package onnxruntime-gpu, and set GST_TPU_ONNXRUNTIME_LIBRARY to "
              "its libonnxruntime.so",
      .needs = "NVIDIA's driver, CUDA and cuDNN",
      .fixing = TPU_FIX_SIZES,
      .leaves_shapes_to_cpu = TRUE,
      .kind = "gpu",
      .unit_key = "device_id",
      .unit_node = "/dev/nvidia%u",
      .precision_key = "use_tf32",
      .fp32 = "0",
      .append = append_cuda,
  },
  {
      .prefix = "tensorrt:",
      .library_name = "TensorrtExecutionProvider",
      .cure = "Install TensorRT and the Python package onnxruntime-gpu, and set "
              "GST_TPU_ONNXRUNTIME_LIBRARY to its libonnxruntime.so",
      .needs = "NVIDIA's driver, CUDA, cuDNN and TensorRT",
      .fixing = TPU_FIX_BATCH_RANGE,
      .leaves_shapes_to_cpu = TRUE,
      .kind = "gpu",
      .unit_key = "device_id",
      .unit_node = "/dev/nvidia%u",
      .precision_key = "trt_fp16_enable",
      .fp32 = "0",
      .fp16 = "1",
      .complete = tpu_ort_tensorrt_complete,
      .append = append_tensorrt,
  },
  {
      .prefix = "openvino:",
      .library_name = "OpenVINOExecutionProvider",
      .cure = "Install the Python package onnxruntime-openvino, and set "
              "GST_TPU_ONNXRUNTIME_LIBRARY to its libonnxruntime.so",
      .needs = "the device's driver (for a GPU, intel-opencl-icd)",
      .fixing = TPU_FIX_SIZES,
      .kind = "cpu",
      .unit_key = "device_type",
      .named_unit = "CPU",
      .precision_key = "precision",
      .fp32 = "FP32",
      .fp16 = "FP16",
      .threads_key = "num_of_threads",
      .append = append_openvino,
  },
  {
      .prefix = "qnn:",
      .library_name = "QNNExecutionProvider",
      .cure = "Install the Python package onnxruntime-qnn, and set " TPU_ORT_PLUGINS_VARIABLE
              " to its libonnxruntime_providers_qnn.so",
      .remark = QNN_REMARK,
      .needs = "Qualcomm's FastRPC driver and its libcdsprpc.so",
      .fixing = TPU_FIX_ALL,
      .kind = "npu",
      .unit_key = "device_id",
      .precision_key = "enable_htp_fp16_precision",
      .fp32 = "0",
      .fp16 = "1",
      .complete = complete_qnn,
      .append = append_qnn,
  },
};

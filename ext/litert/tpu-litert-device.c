/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-device.h"

#include "formats/tflite/tpu-tflite-rewrite.h"
#include "tpu-litert-chain.h"
#include "tpu-litert-vulkan.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define GPU "gpu:0"
#define DELEGATE "delegate:"
#define MOST_DELEGATES 64
#define GPU_LIBRARY "libLiteRtWebGpuAccelerator.so"

/* The library does not tell its release. */
#define VERSION "LiteRT 2.2 or later"

G_LOCK_DEFINE_STATIC (opening);
static LiteRtEnvironment *gpu_chain, *delegate_chain;
static gchar *gpu_version; /* set once the GPU has worked */

/* LiteRT connects to the GPU when it first compiles a graph, even an empty one. */
static gboolean
gpu_works (void)
{
  g_autoptr (GBytes) bytes = tpu_tflite_declare_only ((TpuTfliteOperator){ 0, 1 });
  LiteRtCompiled *compiled = NULL;
  LiteRtOptions *options = NULL;
  LiteRtModel *model = NULL;

  if (tpu_litert.CreateModelFromBuffer (gpu_chain, g_bytes_get_data (bytes, NULL),
                                        g_bytes_get_size (bytes), &model) == LITERT_OK &&
      tpu_litert.CreateOptions (&options) == LITERT_OK &&
      tpu_litert.SetOptionsHardwareAccelerators (options, LITERT_HARDWARE_CPU |
                                                              LITERT_HARDWARE_GPU) == LITERT_OK)
    compiled = tpu_litert_chain_compile (gpu_chain, model, options, NULL, NULL);

  gboolean works = compiled != NULL;

  g_clear_pointer (&compiled, tpu_litert.DestroyCompiledModel);
  g_clear_pointer (&options, tpu_litert.DestroyOptions);
  g_clear_pointer (&model, tpu_litert.DestroyModel);
  return works;
}

/* On connecting, LiteRT prints a line on standard output, where results may be going. This moves
 * only the C library's stream, for which other threads wait meanwhile, and not the descriptor. */
static gboolean
gpu_works_quietly (void)
{
#ifdef __GLIBC__
  gint descriptor = fileno (stdout);

  flockfile (stdout);
  fflush (stdout);
  stdout->_fileno = STDERR_FILENO;

  gboolean works = gpu_works ();

  fflush (stdout);
  stdout->_fileno = descriptor;
  funlockfile (stdout);
  return works;
#else
  return gpu_works ();
#endif
}

/* The library for the GPU must be of LiteRT's own release, so it is looked for only beside it.
 * Returns: (transfer none) (nullable): that folder */
static const gchar *
find_gpu_library (GError **error)
{
  Dl_info info = { .dli_fname = "" };

  dladdr (tpu_litert.CreateEnvironment, &info);

  g_autofree gchar *folder = g_path_get_dirname (info.dli_fname);
  g_autofree gchar *path = g_build_filename (folder, GPU_LIBRARY, NULL);
  GModule *module = g_module_open (path, G_MODULE_BIND_LAZY | G_MODULE_BIND_LOCAL);

  if (!module) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "'" GPU "' needs LiteRT's library for the GPU: %s. Install the package "
                 "gst-tpu-backend-litert, or run scripts/setup.",
                 g_module_error ());
    return NULL;
  }
  g_module_make_resident (module);
  return g_intern_string (folder);
}

/* With the lock for opening. A failure is not remembered: a driver may come later. */
static gboolean
open_gpu (GError **error)
{
  g_autofree gchar *name = tpu_litert_vulkan_find_gpu (error);
  const gchar *folder = name ? find_gpu_library (error) : NULL;

  if (!folder || (!gpu_chain && !(gpu_chain = tpu_litert_chain_new (folder, error))))
    return FALSE;
  if (!gpu_works_quietly ()) {
    g_set_error (
        error, TPU_ERROR, TPU_ERROR_DEVICE,
        "LiteRT cannot use the GPU '%s', whose driver may be too old. " TPU_LITERT_VULKAN_CURE,
        name);
    return FALSE;
  }
  gpu_version = g_strconcat (name, " through " VERSION, NULL);
  return TRUE;
}

LiteRtEnvironment *
tpu_litert_device_open (TpuLiteRtDevice device, GError **error)
{
  if (!tpu_litert_open (error))
    return NULL;
  if (device == TPU_LITERT_CPU)
    return tpu_litert.environment;

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&G_LOCK_NAME (opening));

  if (device == TPU_LITERT_GPU)
    return gpu_version || open_gpu (error) ? gpu_chain : NULL;
  if (!delegate_chain)
    delegate_chain = tpu_litert_chain_new (NULL, error);
  return delegate_chain;
}

gboolean
tpu_litert_list_devices (TpuDeviceFunc func, gpointer user_data, GError **error)
{
  if (!tpu_litert_open (error))
    return FALSE;
  func (&(TpuDeviceInfo){ "cpu", "cpu", VERSION, .flags = TPU_DEVICE_SHARES_CPU }, user_data);
  return TRUE;
}

void
tpu_litert_list_costly_devices (TpuDeviceFunc func, gpointer user_data)
{
  tpu_litert_find_devices (GPU, func, user_data, NULL);
}

gboolean
tpu_litert_find_devices (const gchar *id, TpuDeviceFunc func, gpointer user_data, GError **error)
{
  g_autofree gchar *lower = g_ascii_strdown (id ? id : "", -1);
  guint64 number;

  if (g_str_equal (lower, GPU)) {
    if (!tpu_litert_device_open (TPU_LITERT_GPU, error))
      return FALSE;
    func (&(TpuDeviceInfo){ GPU, "gpu", .version = gpu_version }, user_data);
  } else if (g_str_has_prefix (lower, "delegate")) {
    if (!g_str_has_prefix (lower, DELEGATE) ||
        !g_ascii_string_to_unsigned (lower + strlen (DELEGATE), 10, 0, MOST_DELEGATES - 1, &number,
                                     NULL)) {
      g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
                   "There is no device '%s'. For a delegate, set device=" DELEGATE "0 and "
                   "options=library=FILE.",
                   id);
      return FALSE;
    }

    g_autofree gchar *plain = g_strdup_printf (DELEGATE "%u", (guint) number);

    func (&(TpuDeviceInfo){ plain, "npu", .version = "A delegate in " VERSION }, user_data);
  }
  return TRUE;
}

TpuLiteRtDevice
tpu_litert_device_from_id (const gchar *id)
{
  if (g_str_has_prefix (id, DELEGATE))
    return TPU_LITERT_DELEGATE;
  return g_str_equal (id, GPU) ? TPU_LITERT_GPU : TPU_LITERT_CPU;
}

GMutexLocker *
tpu_litert_device_lock (TpuLiteRtDevice device)
{
  static GMutex gpu_lock;

  return device == TPU_LITERT_GPU ? g_mutex_locker_new (&gpu_lock) : NULL;
}

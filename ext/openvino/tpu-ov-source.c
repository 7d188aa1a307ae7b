/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-ov-source.h"

#include "formats/ir/tpu-ir-file.h"
#include "formats/onnx/tpu-onnx-file.h"
#include "formats/onnx/tpu-onnx-prune.h"
#include "formats/onnx/tpu-onnx-resize.h"
#include "formats/onnx/tpu-onnx-shapes.h"
#include "formats/onnx/tpu-onnx-traits.h"
#include "formats/tflite/tpu-tflite-check.h"
#include "formats/tflite/tpu-tflite-file.h"
#include "formats/tflite/tpu-tflite-prune.h"
#include "formats/tflite/tpu-tflite-resize.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

static gboolean
is_ir (GBytes *model)
{
  return tpu_ir_file_probe (model) > 0;
}

static gboolean
is_tflite (GBytes *model)
{
  return tpu_tflite_file_probe (model) > 0;
}

guint
tpu_ov_source_probe (GBytes *model)
{
  return is_ir (model)       ? tpu_ir_file_probe (model)
         : is_tflite (model) ? tpu_tflite_file_probe (model)
                             : tpu_onnx_file_probe (model);
}

GBytes *
tpu_ov_source_prune (GBytes *model, const gchar *const *outputs)
{
  if (is_ir (model))
    return g_bytes_ref (model);
  return (is_tflite (model) ? tpu_tflite_prune : tpu_onnx_prune) (model, outputs);
}

GBytes *
tpu_ov_source_resize (GBytes *model, const TpuLayer *picture, GError **error)
{
  if (!is_ir (model))
    return (is_tflite (model) ? tpu_tflite_resize : tpu_onnx_resize) (model, picture, error);
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL,
                       "the constants of a static IR cannot be followed");
  return NULL;
}

GBytes *
tpu_ov_source_split (GBytes *model, const TpuLayer *picture, const TpuScores *scores,
                     TpuTail **tail, GError **error)
{
  if (!is_ir (model) && !is_tflite (model))
    return tpu_onnx_split (model, picture, scores, tail, error);
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_MODEL, "it is not an ONNX file");
  return NULL;
}

/* A graph with free dimensions is planned anew in each run, even on the CPU. */
TpuFixing
tpu_ov_source_get_fixing (GBytes *model, const gchar *device)
{
  gboolean is_free = FALSE;
  TpuIrFile ir;

  if (is_ir (model)) {
    is_free = tpu_ir_file_read (&ir, model, "", NULL) && ir.has_free_input;
  } else if (!is_tflite (model)) {
    g_autoptr (GArray) inputs = tpu_onnx_shapes_list_free (model);

    is_free = inputs->len > 0;
  }
  if (!is_free)
    return TPU_FIX_NOTHING;
  return strstr (device, "NPU") ? TPU_FIX_ALL : TPU_FIX_BATCH_RANGE;
}

GBytes *
tpu_ov_source_fix_shapes (GBytes *model, const GArray *inputs)
{
  if (is_tflite (model))
    return g_bytes_ref (model);
  return (is_ir (model) ? tpu_ir_file_fix_shapes : tpu_onnx_shapes_fix) (model, inputs);
}

/* The format has no checksum, but the graph says how long its weights are. */
static gboolean
init_ir (TpuOvSource *source, const TpuLoadSettings *settings, GError **error)
{
  GBytes *weights =
      settings->side_files ? g_hash_table_lookup (settings->side_files, ".bin") : NULL;
  gsize size = weights ? g_bytes_get_size (weights) : 0;
  TpuIrFile file;

  if (!tpu_ir_file_read (&file, settings->model, settings->name, error))
    return FALSE;
  source->weights = weights ? g_bytes_ref (weights) : NULL;
  source->is_quantised = file.is_quantised;
  source->may_batch = !file.has_suppression;
  if (file.has_state)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' keeps a state between runs, which streams that share it would mix. Export "
                 "it with the state as inputs and outputs.",
                 settings->name);
  else if (!weights && file.weights_size > 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_NOT_FOUND,
                 "The weights of '%s' are missing. Put its .bin file beside it, under the same "
                 "name, and let the model's own name end in .xml.",
                 settings->name);
  else if (size != file.weights_size)
    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "The .bin file of '%s' is truncated, or another model's: it has %" G_GSIZE_FORMAT
                 " bytes, and the graph has %" G_GUINT64_FORMAT
                 " bytes of weights. Download or export both files again.",
                 settings->name, size, file.weights_size);
  else
    return TRUE;
  return FALSE;
}

static gboolean
init_tflite (TpuOvSource *source, const TpuLoadSettings *settings, GError **error)
{
  g_auto (TpuTfliteFile) file = { 0 };

  if (!tpu_tflite_file_read (&file, settings->model, settings->name, error) ||
      !tpu_tflite_check_is_for_cpu (settings->model, settings->name, error) ||
      !tpu_tflite_check_is_stateless (settings->model, settings->name, error))
    return FALSE;
  source->inputs = g_array_ref (file.inputs);
  source->outputs = g_array_ref (file.outputs);
  source->is_quantised = tpu_tflite_file_is_quantised (settings->model);
  return TRUE;
}

static gboolean
init_onnx (TpuOvSource *source, const TpuLoadSettings *settings, GError **error)
{
  /* This also keeps the library from reading weights from a path that the file names. */
  if (!tpu_onnx_file_check (settings->model, settings->name, error))
    return FALSE;
  source->inputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  source->outputs = g_array_new (FALSE, FALSE, sizeof (TpuLayer));
  tpu_onnx_file_get_properties (settings->model, source->properties);
  source->batch_limit = tpu_onnx_find_batch_limit (source->properties);
  source->is_quantised = tpu_onnx_is_quantised (settings->model);
  return tpu_onnx_list_layers (settings->model, settings->name, source->inputs, source->outputs,
                               error);
}

gboolean
tpu_ov_source_init (TpuOvSource *source, const TpuLoadSettings *settings, GError **error)
{
  source->properties = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  if (is_ir (settings->model))
    return init_ir (source, settings, error);
  return (is_tflite (settings->model) ? init_tflite : init_onnx) (source, settings, error);
}

void
tpu_ov_source_clear (TpuOvSource *source)
{
  g_clear_pointer (&source->inputs, g_array_unref);
  g_clear_pointer (&source->outputs, g_array_unref);
  g_clear_pointer (&source->properties, g_hash_table_unref);
  g_clear_pointer (&source->weights, g_bytes_unref);
}

/* The library reads TFLite only from a path that ends in .tflite. That is a link to a file in
 * memory, so the model never reaches a disk. */
static OvModel *
read_tflite (GBytes *bytes, OvCore *core, GError **error)
{
  g_autofree gchar *folder = g_dir_make_tmp ("gst-tpu-XXXXXX", error);
  g_autofree gchar *link = NULL, *target = NULL;
  gssize size = (gssize) g_bytes_get_size (bytes);
  OvModel *model = NULL;
  gint file;

  if (!folder)
    return NULL;
  file = memfd_create ("model", MFD_CLOEXEC);
  link = g_build_filename (folder, "model.tflite", NULL);
  target = g_strdup_printf ("/proc/self/fd/%d", file);
  if (file < 0 || write (file, g_bytes_get_data (bytes, NULL), size) != size ||
      symlink (target, link) != 0)
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED, "it cannot be handed over through '%s' (%s)",
                 folder, g_strerror (errno));
  else
    tpu_ov_check (tpu_ov.core_read_model (core, link, NULL, &model), error);
  g_unlink (link);
  g_rmdir (folder);
  if (file >= 0)
    close (file);
  return model;
}

OvModel *
tpu_ov_source_read (const TpuOvSource *source, const TpuLoadSettings *settings, OvCore *core,
                    GError **error)
{
  g_autoptr (OvTensor) weights = NULL;
  OvModel *model = NULL;

  if (is_tflite (settings->model))
    return read_tflite (settings->model, core, error);
  if (source->weights &&
      !(weights = tpu_ov_wrap (TPU_TYPE_UINT8,
                               &(TpuShape){ 1, { (gint64) g_bytes_get_size (source->weights) } },
                               g_bytes_get_data (source->weights, NULL), error)))
    return NULL;
  tpu_ov_check (tpu_ov.core_read_model_from_memory_buffer (
                    core, g_bytes_get_data (settings->model, NULL),
                    g_bytes_get_size (settings->model), weights, &model),
                error);
  return model;
}

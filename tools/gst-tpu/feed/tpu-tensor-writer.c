/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-tensor-writer.h"

#include "base/tpu-error.h"
#include "base/tpu-json-writer.h"
#include "tpu-npy.h"
#include "tpu-tensor-file.h"
#include "tpu-values.h"

#include <string.h>

#define JSON_START "{\"version\":1,\"name\":"

typedef struct {
  TpuWritten written;
  gchar *group;
  TpuOutputFile *file;
  gsize header_size;
} Output;

struct _TpuTensorWriter {
  TpuFormat format;
  TpuCheckpoint *checkpoint;
  guint64 n_steps, n_written;
  Output *outputs;
  guint n_outputs;
  GString *text;
};

const gchar *
tpu_format_name (TpuFormat format)
{
  static const gchar *const names[] = { "bin", "npy", "json" };

  return names[format];
}

/* Layers whose names can stand as they are choose first. */
static void
name_files (TpuTensorWriter *writer, const gchar *folder)
{
  g_autoptr (GHashTable) taken = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint pass = 0; pass < 2; pass++) {
    for (guint i = 0; i < writer->n_outputs; i++) {
      TpuWritten *written = &writer->outputs[i].written;
      g_autofree gchar *safe = tpu_name_make_safe (written->layer.name);

      for (guint n = 1; !written->path; n++) {
        g_autofree gchar *stem = n == 1 ? g_strdup (safe) : g_strdup_printf ("%s-%u", safe, n);
        g_autofree gchar *name = g_strconcat (stem, ".", tpu_format_name (writer->format), NULL);

        if (pass == 0 && !g_str_equal (stem, written->layer.name))
          break;
        if (g_hash_table_add (taken, tpu_name_fold (stem)))
          written->path = g_build_filename (folder, name, NULL);
      }
    }
  }
}

/* Raw tensors may be any bytes, so nothing tells whose such a file is. */
static gboolean
check_is_ours (const gchar *path, TpuFormat format, GError **error)
{
  static const gchar *const starts[] = { "", "\x93NUMPY", JSON_START };
  g_autofree gchar *name = g_filename_display_name (path);

  if (!tpu_file_is_foreign (path, starts[format]))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_WRITE,
               "Cannot write '%s': it holds something other than tensors, and is left as it is. "
               "Choose another --output-dir, or delete the file first.",
               name);
  return FALSE;
}

TpuTensorWriter *
tpu_tensor_writer_new (const gchar *folder, TpuFormat format, const GArray *layers, guint64 n_steps,
                       TpuFileSet *inputs, TpuCheckpoint *checkpoint, GError **error)
{
  g_autoptr (TpuTensorWriter) writer = g_new (TpuTensorWriter, 1);

  *writer = (TpuTensorWriter){
    format,
    checkpoint,
    n_steps,
    .n_written = checkpoint ? tpu_checkpoint_get_position (checkpoint) : 0,
    .outputs = g_new0 (Output, layers->len),
    .n_outputs = layers->len,
    .text = g_string_new (NULL),
  };
  for (guint i = 0; i < layers->len; i++)
    writer->outputs[i].written.layer = g_array_index (layers, TpuLayer, i);
  name_files (writer, folder);
  if (writer->n_written == 0 && !tpu_folder_make (folder, error))
    return NULL;

  for (guint i = 0; i < layers->len; i++) {
    Output *output = &writer->outputs[i];

    output->group = g_strdup_printf ("output %u", i);
    if (!(output->file = tpu_output_file_open (output->written.path, FALSE, inputs, checkpoint,
                                               output->group, error)))
      return NULL;
    if (writer->n_written == 0 && !check_is_ours (output->written.path, format, error))
      return NULL;
    if (writer->n_written == 0)
      continue;
    if (!tpu_checkpoint_get_shape (checkpoint, output->group, &output->written.layer.shape, error))
      return NULL;
    output->written.varies = g_key_file_get_boolean (tpu_checkpoint_get_values (checkpoint),
                                                     output->group, "varies", NULL);
  }
  return g_steal_pointer (&writer);
}

void
tpu_tensor_writer_free (TpuTensorWriter *writer)
{
  for (guint i = 0; i < writer->n_outputs; i++) {
    g_clear_pointer (&writer->outputs[i].file, tpu_output_file_free);
    g_free (writer->outputs[i].written.path);
    g_free (writer->outputs[i].group);
  }
  g_string_free (writer->text, TRUE);
  g_free (writer->outputs);
  g_free (writer);
}

/* Steps lie along the first axis, which is the layer's own if that is 1. */
static GString *
make_header (const Output *output, guint64 n_steps)
{
  const TpuShape *shape = &output->written.layer.shape;
  TpuNpyArray array = { .type = output->written.layer.type };
  guint first = n_steps != 1 && shape->rank > 0 && shape->dims[0] == 1;

  if (n_steps != 1)
    array.dims[array.rank++] = (gint64) MIN (n_steps, G_MAXINT64);
  for (guint i = first; i < shape->rank; i++)
    array.dims[array.rank++] = shape->dims[i];
  return tpu_npy_make_header (&array, output->header_size);
}

static gboolean
write_tensor (TpuTensorWriter *writer, Output *output, const TpuTensor *tensor, GError **error)
{
  GString *text = g_string_truncate (writer->text, 0);

  /* The header has the final count, so NumPy refuses the file of a run that was killed. */
  if (writer->format == TPU_FORMAT_NPY && writer->n_written == 0) {
    g_autoptr (GString) header = make_header (output, writer->n_steps);

    output->header_size = header->len;
    if (!tpu_output_file_write (output->file, header->str, header->len, error))
      return FALSE;
  }
  if (writer->format != TPU_FORMAT_JSON)
    return tpu_output_file_write (output->file, tensor->data, tensor->size, error);

  if (writer->n_written == 0) {
    g_string_append (text, JSON_START);
    tpu_json_append_string (text, tensor->layer.name);
  }
  g_string_append (text, writer->n_written == 0 ? ",\"tensors\":[\n" : ",\n");
  tpu_values_add_json (text, NULL, tensor);
  return tpu_output_file_write (output->file, text->str, text->len, error);
}

gboolean
tpu_tensor_writer_write (TpuTensorWriter *writer, const GPtrArray *tensors, GError **error)
{
  for (guint i = 0; i < writer->n_outputs; i++) {
    const TpuLayer *layer = &((const TpuTensor *) tensors->pdata[i])->layer;
    TpuWritten *written = &writer->outputs[i].written;

    if (writer->n_written == 0)
      written->layer.shape = layer->shape;
    if (tpu_shape_equal (&written->layer.shape, &layer->shape))
      continue;
    if (writer->format == TPU_FORMAT_NPY) {
      g_autofree gchar *now = tpu_layer_to_string (layer);
      g_autofree gchar *first = tpu_shape_to_string (&written->layer.shape);

      g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                   "At step %" G_GUINT64_FORMAT " the output is %s, but it was %s, and a .npy file "
                   "has one shape. Use --format=json, or leave it out with --outputs.",
                   writer->n_written, now, first);
      return FALSE;
    }
    written->varies = TRUE;
  }
  for (guint i = 0; i < writer->n_outputs; i++) {
    if (!write_tensor (writer, &writer->outputs[i], tensors->pdata[i], error))
      return FALSE;
  }
  writer->n_written++;
  return TRUE;
}

gboolean
tpu_tensor_writer_finish (TpuTensorWriter *writer, GError **error)
{
  for (guint i = 0; writer->n_written > 0 && i < writer->n_outputs; i++) {
    const Output *output = &writer->outputs[i];

    if (writer->format == TPU_FORMAT_NPY && writer->n_written != writer->n_steps) {
      g_autoptr (GString) header = make_header (output, writer->n_written);

      if (!tpu_output_file_patch (output->file, header->str, header->len, error))
        return FALSE;
    }
    if ((writer->format == TPU_FORMAT_JSON &&
         !tpu_output_file_write (output->file, "\n]}\n", 4, error)) ||
        !tpu_output_file_flush (output->file, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
tpu_tensor_writer_record (TpuTensorWriter *writer, GError **error)
{
  for (guint i = 0; i < writer->n_outputs; i++) {
    const Output *output = &writer->outputs[i];

    if (!tpu_output_file_record (output->file, error))
      return FALSE;
    tpu_checkpoint_set_shape (writer->checkpoint, output->group, &output->written.layer.shape);
    g_key_file_set_boolean (tpu_checkpoint_get_values (writer->checkpoint), output->group, "varies",
                            output->written.varies);
  }
  return TRUE;
}

const TpuWritten *
tpu_tensor_writer_get_written (const TpuTensorWriter *writer, guint layer)
{
  return &writer->outputs[layer].written;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fuzz-model.h"

#include "convert/tpu-convert.h"
#include "lib/decode/tpu-layer-text.h"
#include "lib/decode/tpu-sound-results.h"

#include <math.h>
#include <string.h>

#define MAX_LAYERS 16
#define MAX_OUTPUT_VALUES 16384
#define MAX_TRIAL_VALUES (3 * 128 * 128)
#define PART_MARK "\n=="

/* Clipping in floats may leave an edge this far out. */
#define ROUNDING 0.01f

static GPtrArray *
run_trial (TpuTensor *input, gpointer outputs, GError **error)
{
  return g_ptr_array_ref (outputs);
}

static gboolean
has_at_most (const TpuShape *shape, gsize most)
{
  gsize count;

  return tpu_shape_get_size (shape, TPU_TYPE_UINT8, &count) && count <= most;
}

/* It lacks the spare bytes of a pooled tensor, so that a sanitizer sees the first one too many.
 * Returns: (transfer full) (nullable): NULL if it would be too large to be quick */
static TpuTensor *
make_output (const TpuLayer *layer, const TpuShape *shape)
{
  gpointer data;
  gsize size;

  if (!has_at_most (shape, MAX_OUTPUT_VALUES) || !tpu_shape_get_size (shape, layer->type, &size))
    return NULL;
  data = g_malloc0 (MAX (size, 1));
  return tpu_tensor_new_wrapped (layer, shape, data, size, g_free, data, NULL);
}

static gboolean
add_layer (FuzzModel *model, const gchar *text)
{
  gboolean is_first = model->signature.inputs->len == 0;
  TpuLayer layer;
  TpuShape shape;
  TpuTensor *output;

  if (!layer_from_text (text + (*text == '>'), &layer, &shape))
    return FALSE;
  if (is_first) {
    /* A description could make a free input, and so its trial, very large. */
    model->source.trial = has_at_most (&layer.shape, MAX_TRIAL_VALUES) ? run_trial : NULL;
  } else if (!has_at_most (&shape, MAX_OUTPUT_VALUES)) {
    return FALSE;
  }
  if (is_first || *text == '>') {
    g_array_append_val (model->signature.inputs, layer);
    return TRUE;
  }
  if (!(output = make_output (&layer, &shape)))
    return FALSE;
  g_ptr_array_add (model->outputs, output);
  g_array_append_val (model->signature.outputs, layer);
  return TRUE;
}

FuzzModel *
fuzz_model_new (const gchar *layers)
{
  g_autoptr (FuzzModel) model = g_new0 (FuzzModel, 1);
  g_auto (GStrv) lines = g_strsplit (layers, "\n", MAX_LAYERS);

  tpu_signature_init (&model->signature);
  model->settings = (TpuDecodeSettings){ .threshold = -1, .iou_threshold = -1 };
  model->outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  model->values = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  model->source = (TpuDecoderSource){
    .path = "caf\xe9.onnx",
    .is_remote = TRUE,
    .name = g_intern_static_string ("model"),
    .bytes = g_bytes_new (NULL, 0),
    .signature = &model->signature,
    .trial_data = model->outputs,
    .constants = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref),
  };
  for (guint i = 0; lines[i]; i++) {
    if (!add_layer (model, lines[i]))
      return NULL;
  }
  return g_steal_pointer (&model);
}

FuzzModel *
fuzz_model_new_usual (guint pick)
{
  static const gchar *const layers[] = {
    "x float32 1,8,8,3\na float32 1,3",
    "x int8 1,?1,?1,3 0.02 -14\na float32 1,3",
    "x uint8 1,8,8,3\na float32 1,4,4\nb float32 1,4\nc float32 1,4\nd float32 1",
    "x uint8 1,8,8,3\na float32 1,2,4\nb float32 1,2,8",
    "x float32 1,3,32,32\na float32 1,11,21",
    "x float32 1,3,32,32\na float32 1,9,21\nb float32 1,2,8,8",
    "x float32 1,3,8,8\nlogits float32 1,5,4\npred_boxes float32 1,5,4",
    "x float32 1,3,8,8\na float32 1,3,4,4",
  };
  static const gfloat values[] = { 0.1f, 0.2f, 0.9f, 0.6f, 1, 0.4f, 0.7f, 0, 0.3f, 0.8f, 0.5f };
  FuzzModel *model = fuzz_model_new (layers[pick % G_N_ELEMENTS (layers)]);

  g_ptr_array_add (model->values, g_bytes_new_static (values, sizeof values));
  return model;
}

void
fuzz_model_free (FuzzModel *model)
{
  tpu_signature_clear (&model->signature);
  g_ptr_array_unref (model->source.constants);
  g_bytes_unref (model->source.bytes);
  g_ptr_array_unref (model->outputs);
  g_ptr_array_unref (model->values);
  g_strfreev (model->later);
  g_clear_pointer (&model->settings.selection, tpu_selection_unref);
  g_free (model);
}

/* A single list of values runs on from one output into the next, starting at @at.
 * Returns: where it has got to */
static gsize
fill_outputs (const FuzzModel *model, const GPtrArray *outputs, gsize at)
{
  for (guint i = 0; model->values->len > 0 && i < outputs->len; i++) {
    TpuTensor *tensor = outputs->pdata[i];
    gsize size;
    const guint8 *values = g_bytes_get_data (model->values->pdata[i % model->values->len], &size);

    at = model->values->len > 1 ? 0 : at;
    for (gsize done = 0, run; size > 0 && done < tensor->size;
         done += run, at = (at + run) % size) {
      run = MIN (tensor->size - done, size - at);
      memcpy ((guint8 *) tensor->data + done, values + at, run);
    }
  }
  return at;
}

/* A back end may give other shapes for a frame than it gave in the trial. Returns: (transfer full)
 */
static GPtrArray *
make_later_outputs (const FuzzModel *model)
{
  GPtrArray *outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_tensor_unref);
  const guint n_later = model->later ? g_strv_length (model->later) : 0;

  for (guint i = 0; i < model->outputs->len; i++) {
    g_autofree gchar *text = g_strconcat ("y uint8 ", i < n_later ? model->later[i] : NULL, NULL);
    TpuLayer layer = g_array_index (model->signature.outputs, TpuLayer, i), stated;
    TpuTensor *output = NULL;
    TpuShape shape;

    if (i < n_later && layer_from_text (text, &stated, &shape)) {
      layer.shape = stated.shape;
      output = make_output (&layer, &shape);
    }
    g_ptr_array_add (outputs, output ? output : tpu_tensor_ref (model->outputs->pdata[i]));
  }
  return outputs;
}

static void
assert_text (const gchar *text)
{
  g_assert_true (*text && g_utf8_validate (text, -1, NULL));
}

static void
check_settings (const TpuDecoder *decoder, const TpuConvertSpec *spec)
{
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (decoder, NULL);
  const TpuLabelSet *labels = tpu_decoder_get_labels (decoder);

  for (guint i = 0; i < notes->len; i++)
    assert_text (((TpuNote *) notes->pdata[i])->text);
  for (guint i = 0; i < tpu_label_set_get_size (labels); i++) {
    if (tpu_label_set_get (labels, i))
      assert_text (tpu_label_set_get (labels, i));
  }
  g_assert_true (spec->width > 0 && spec->width <= TPU_MAX_INPUT_SIDE);
  g_assert_true (spec->height > 0 && spec->height <= TPU_MAX_INPUT_SIDE);
  g_assert_true (spec->crop_fraction > 0 && spec->crop_fraction <= 1);
  for (guint i = 0; i < 3; i++)
    g_assert_true (isfinite (spec->mean[i]) && isfinite (spec->std[i]) && spec->std[i] != 0);
}

static TpuBox
to_box (TpuRect rect)
{
  return (TpuBox){ rect.x, rect.y, rect.width, rect.height };
}

static void
check_frame (const FuzzModel *model, const TpuDecoder *decoder, const TpuConvertSpec *spec,
             const GPtrArray *outputs, TpuRect frame)
{
  const TpuPlacement placement = tpu_convert_place (spec, &frame);
  const TpuBox picture = to_box (placement.target), region = to_box (placement.source);
  const TpuTransform to_frame = tpu_transform_from_boxes (&picture, &region);
  g_autoptr (TpuResults) results = tpu_results_new (frame.width, frame.height);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuResults) found = tpu_decoder_decode (decoder, (TpuTensor **) outputs->pdata,
                                                     &picture, &model->settings, &error);

  /* Without a trial, a free batch is taken for 1. */
  if (!found) {
    g_assert_true (!model->source.trial || model->later ||
                   strstr (error->message, "read a score of"));
    assert_text (error->message);
    return;
  }
  /* What only hiding sees follows the objects in no order. */
  if (!model->settings.lists_surplus)
    assert_sound_results (found);
  tpu_results_merge (results, found, &to_frame, &region);
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuBox *box = &g_array_index (results->objects, TpuObject, i).box;

    g_assert_true (box->x >= 0 && box->width > 0 && box->x + box->width <= frame.width + ROUNDING);
    g_assert_true (box->y >= 0 && box->height > 0 &&
                   box->y + box->height <= frame.height + ROUNDING);
  }
}

void
fuzz_model_check (FuzzModel *model)
{
  gsize next = fill_outputs (model, model->outputs, 0);
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuDecoder) decoder = tpu_decoder_new (&model->source, &error);
  g_autoptr (GPtrArray) later = NULL;
  TpuConvertSpec spec;

  g_assert_true ((decoder == NULL) == (error != NULL));
  if (!decoder) {
    assert_text (error->message);
    return;
  }
  tpu_decoder_get_spec (decoder, NULL, &spec);
  check_settings (decoder, &spec);
  check_frame (model, decoder, &spec, model->outputs, (TpuRect){ 0, 0, 1920, 1080 });
  /* A frame's values need not be like those of the trial. */
  later = make_later_outputs (model);
  fill_outputs (model, later, next);
  check_frame (model, decoder, &spec, later, (TpuRect){ 0, 0, 3, 7 });
}

/* Returns: where the first mark from @at is, or the size of @input */
static gsize
find (GBytes *input, gsize at, const gchar *mark)
{
  gsize size;
  const gchar *data = g_bytes_get_data (input, &size);
  const gchar *found = at < size ? memmem (data + at, size - at, mark, strlen (mark)) : NULL;

  return found ? (gsize) (found - data) : size;
}

/* A copy, so that a sanitizer sees its end. */
static GBytes *
copy_range (GBytes *input, gsize start, gsize end)
{
  return g_bytes_new (end > start ? (const gchar *) g_bytes_get_data (input, NULL) + start : NULL,
                      end - start);
}

GBytes *
fuzz_get_head (GBytes *input)
{
  return copy_range (input, 0, find (input, 0, PART_MARK));
}

void
fuzz_for_each_part (GBytes *input, FuzzPartFunc func, gpointer user_data)
{
  gsize size = g_bytes_get_size (input), at = find (input, 0, PART_MARK), line_end;

  while (at < size && (line_end = find (input, at + 1, "\n")) < size) {
    gsize end = find (input, line_end + 1, PART_MARK);
    g_autoptr (GBytes) line = copy_range (input, at + strlen (PART_MARK), line_end);
    g_autoptr (GBytes) content = copy_range (input, line_end + 1, end);
    g_autofree gchar *name = fuzz_to_text (line);

    func (name, content, user_data);
    at = end;
  }
}

gchar *
fuzz_to_text (GBytes *bytes)
{
  gsize size;
  const gchar *data = g_bytes_get_data (bytes, &size);

  return g_strndup (size > 0 ? data : "", size);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-input.h"

#include "base/tpu-error.h"
#include "model/tpu-presets.h"
#include "tpu-constants.h"

#include <math.h>
#include <string.h>

static gboolean
is_picture_type (TpuDataType type)
{
  return tpu_data_type_size (type) <= 4 && type != TPU_TYPE_UINT32 && type != TPU_TYPE_BOOL;
}

static gboolean
is_planar (const gint64 dims[3], TpuLayout layout)
{
  if (layout != TPU_LAYOUT_AUTO)
    return layout == TPU_LAYOUT_NCHW;
  if (dims[2] == 3 || (dims[2] == 1 && dims[0] != 3))
    return FALSE;
  return dims[0] == 1 || dims[0] == 3 || dims[0] < 0;
}

/* Reads the last three dimensions. Returns: whether they are a picture's */
static gboolean
read_shape (TpuInput *input, TpuLayout layout, gint64 *width, gint64 *height)
{
  TpuShape *shape = &input->layer.shape;
  gint64 *dims, *channels;

  if (input->layer.any_rank && layout != TPU_LAYOUT_AUTO)
    *shape = (TpuShape){ 4, { 1, TPU_DIM_FREE, TPU_DIM_FREE, TPU_DIM_FREE } };
  input->layer.any_rank = FALSE;
  if (shape->rank != 3 && shape->rank != 4)
    return FALSE;
  dims = shape->dims + shape->rank - 3;
  input->planar = is_planar (dims, layout);
  channels = &dims[input->planar ? 0 : 2];
  *height = dims[input->planar ? 1 : 0];
  *width = dims[input->planar ? 2 : 1];

  /* Without a batch, only three channels tell a picture from a spectrogram or a sequence. */
  if (shape->rank == 3)
    input->channels = *channels == 3 ? 3 : 0;
  else
    input->channels = *channels == 1 ? 1 : *channels == 3 || *channels < 0 ? 3 : 0;
  shape->dims[0] = shape->rank == 4 ? 1 : shape->dims[0];
  *channels = input->channels;
  return input->channels > 0 && *width != 0 && *height != 0;
}

gboolean
tpu_input_init (TpuInput *input, const TpuDecoderSource *source, const TpuFacts *facts,
                GError **error)
{
  const GArray *layers = source->signature->inputs;
  g_autofree gchar *text = tpu_layers_to_string (layers);
  gint64 width, height;
  guint count = 0;

  *input = (TpuInput){ 0 };
  for (guint i = 0; i < layers->len; i++) {
    if (!source->constants || !tpu_constant_is_known (&g_array_index (layers, TpuLayer, i))) {
      input->layer = g_array_index (layers, TpuLayer, i);
      count++;
    }
  }
  if (count != 1 || !is_picture_type (input->layer.type) ||
      !read_shape (input, facts->layout, &width, &height)) {
    g_autofree gchar *outputs = tpu_layers_to_string (source->signature->outputs);

    g_set_error (error, TPU_ERROR, TPU_ERROR_MODEL,
                 "'%s' is not a vision model with a picture as its only input: it takes %s, and "
                 "gives %s. Use a model whose input is [1,height,width,3] or [1,3,height,width], "
                 "or the same with one channel.",
                 source->path, *text ? text : "nothing", *outputs ? outputs : "nothing");
    return FALSE;
  }
  if (facts->size_described && ((width > 0 && facts->width && width != facts->width) ||
                                (height > 0 && facts->height && height != facts->height))) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The description gives width=%u and height=%u, but the input of '%s' is fixed at "
                 "%s. Remove those keys, or export the model for that size.",
                 facts->width, facts->height, source->path, text);
    return FALSE;
  }

  input->any_size = width < 0 || height < 0;
  input->both_free = width < 0 && height < 0;
  width = width > 0 ? width : source->size.width ? source->size.width : facts->width;
  height = height > 0 ? height : source->size.height ? source->size.height : facts->height;
  if (width > TPU_MAX_INPUT_SIDE || height > TPU_MAX_INPUT_SIDE) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_LIMIT,
                 "The input of '%s' is %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT ", over the limit "
                 "of %d pixels a side. Export the model for a smaller one.",
                 source->path, width, height, TPU_MAX_INPUT_SIDE);
    return FALSE;
  }
  tpu_input_set_size (input, width, height);
  return TRUE;
}

void
tpu_input_set_size (TpuInput *input, guint width, guint height)
{
  TpuShape *shape = &input->layer.shape;
  gint64 *sides = shape->dims + shape->rank - (input->planar ? 2 : 3);

  sides[0] = input->height = height;
  sides[1] = input->width = width;
}

static gboolean
is_quantised (const TpuLayer *layer)
{
  return !tpu_data_type_is_float (layer->type) && layer->scale > 0 && isfinite (layer->scale);
}

/* Returns: what a byte layer stores for black when it takes pixels as they are */
static gint
black_level (const TpuLayer *layer)
{
  return layer->type == TPU_TYPE_INT8 ? G_MININT8 : 0;
}

/* Whether a byte layer should be normalised, and then quantised. Most expect plain pixels, for
 * which that is needless, and some have metadata by which it would saturate. */
static gboolean
needs_normalising (const TpuInput *input)
{
  const TpuLayer *layer = &input->layer;
  gboolean differs = FALSE;

  for (guint i = 0; i < input->channels; i++) {
    gfloat gain = 1 / (input->std[i] * layer->scale);
    gfloat black = layer->zero_point - input->mean[i] * gain - black_level (layer);
    gfloat white = black + 255 * gain;

    if (!(black > -8 && white < 255 + 8 && gain > 0.1f))
      return FALSE;
    differs |= fabsf (black) > 2 || fabsf (white - 255) > 2;
  }
  return differs;
}

/* Whether a byte layer's range is 0..1, -1..1 or 0..255, which plain pixels fill exactly. */
static gboolean
has_usual_range (const TpuLayer *layer)
{
  gfloat zero = (gfloat) layer->zero_point - black_level (layer), span = 255 * layer->scale;

  if (fabsf (zero - 127.5f) < 2)
    return fabsf (span - 2) < 0.04f;
  return fabsf (zero) < 2 && (fabsf (span - 1) < 0.02f || fabsf (span - 255) < 5);
}

static void
prepare_normalisation (TpuInput *input, const TpuFacts *facts, const TpuConvention *convention)
{
  const TpuLayer *layer = &input->layer;
  const TpuInputSettings *stated = &facts->input;
  gboolean quantised = is_quantised (layer), plain;
  TpuConvertSpec *spec = &input->spec;

  memcpy (input->mean, stated->has_mean ? stated->mean : convention->mean, sizeof input->mean);
  memcpy (input->std, stated->has_std ? stated->std : convention->std, sizeof input->std);
  input->mean_assumed = !stated->has_mean;
  input->std_assumed = !stated->has_std;

  if (tpu_data_type_is_float (layer->type) || facts->normalisation_described)
    plain = FALSE;
  else if (quantised && tpu_data_type_size (layer->type) == 1)
    plain = !((stated->has_std || convention->firm) && needs_normalising (input));
  else
    plain = !quantised;

  for (guint i = 0; i < 3; i++) {
    if (plain || (!tpu_data_type_is_float (layer->type) && !quantised)) {
      if (plain || !stated->has_mean)
        input->mean[i] = (quantised ? (gfloat) layer->zero_point : 0) - black_level (layer);
      if (plain || !stated->has_std)
        input->std[i] = quantised ? 1 / layer->scale : 1;
    }
    spec->mean[i] = plain ? 0 : input->mean[i];
    spec->std[i] = plain ? 1 : input->std[i];
  }
  if (plain) {
    spec->zero_point = black_level (layer);
    input->mean_assumed = input->std_assumed =
        quantised && !stated->has_std && !has_usual_range (layer);
  } else if (quantised) {
    spec->scale = layer->scale;
    spec->zero_point = layer->zero_point;
  }
}

void
tpu_input_prepare (TpuInput *input, const TpuFacts *facts, const TpuConvention *convention)
{
  input->spec = (TpuConvertSpec){
    .width = input->width,
    .height = input->height,
    .channels = input->channels,
    .planar = input->planar,
    .type = input->layer.type,
    .fit = facts->input.fit ? facts->input.fit : convention->fit,
    .top_left = facts->align ? facts->align == TPU_ALIGN_TOP_LEFT : convention->top_left,
    .keeps_height = convention->keeps_height,
    .pad = facts->pad.stated ? facts->pad.value : convention->pad,
    .crop_fraction = facts->crop_fraction.stated     ? facts->crop_fraction.value
                     : convention->crop_fraction > 0 ? convention->crop_fraction
                                                     : 1,
    .filter = facts->input.filter ? facts->input.filter : convention->filter,
    .order = facts->input.order ? facts->input.order : convention->order,
  };
  input->fit_assumed = !facts->input.fit && !facts->ultralytics;
  input->order_assumed = !facts->input.order && input->channels == 3;
  prepare_normalisation (input, facts, convention);
  input->is_guess = convention->varies && tpu_data_type_is_float (input->layer.type) &&
                    input->mean_assumed && input->std_assumed;
}

gboolean
tpu_input_check (const TpuInput *input, const TpuInputSettings *settings, GError **error)
{
  if (!input->is_guess || (settings && (settings->has_mean || settings->has_std)))
    return TRUE;
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                       "Nothing tells how this model's input is normalised, and a guess could give "
                       "wrong results. Set preprocess to " TPU_PRESET_CHOICES
                       "; 'gst-tpu inspect MODEL --try PICTURE' shows what each gives. For other "
                       "values, set mean and std on tpuconvert.");
  return FALSE;
}

void
tpu_input_get_spec (const TpuInput *input, const TpuInputSettings *settings, TpuConvertSpec *spec)
{
  *spec = input->spec;
  if (!settings)
    return;
  if (settings->fit)
    spec->fit = settings->fit;
  if (settings->filter)
    spec->filter = settings->filter;
  if (settings->order)
    spec->order = settings->order;
  if (settings->has_mean || settings->has_std) {
    memcpy (spec->mean, settings->has_mean ? settings->mean : input->mean, sizeof spec->mean);
    memcpy (spec->std, settings->has_std ? settings->std : input->std, sizeof spec->std);
    spec->scale = is_quantised (&input->layer) ? input->layer.scale : 0;
    spec->zero_point = is_quantised (&input->layer) ? input->layer.zero_point : 0;
  }
}

/* Appends "@name=1" or "@name=1,2,3", as the property takes it. */
static void
append_setting (GString *text, const gchar *name, const gfloat values[3])
{
  guint count = values[0] == values[1] && values[1] == values[2] ? 1 : 3;
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append_printf (text, "%s%s", text->len > 0 ? " " : "", name);
  for (guint i = 0; i < count; i++)
    g_string_append_printf (text, "%c%s", i > 0 ? ',' : '=',
                            g_ascii_formatd (number, sizeof number, "%g", values[i]));
}

void
tpu_input_add_notes (const TpuInput *input, const TpuInputSettings *settings, GPtrArray *notes)
{
  static const gchar *const fits[] = { "auto", "stretch", "letterbox", "crop" };
  const TpuInputSettings given = settings ? *settings : (TpuInputSettings){ 0 };
  g_autoptr (GString) assumed = g_string_new (NULL);

  if (input->mean_assumed && !given.has_mean)
    append_setting (assumed, "mean", input->mean);
  if (input->std_assumed && !given.has_std)
    append_setting (assumed, "std", input->std);
  if (assumed->len > 0)
    tpu_notes_add (notes, FALSE,
                   "The model does not state its normalisation: assumed %s. Set preprocess, or "
                   "mean and std on tpuconvert, to change it.",
                   assumed->str);
  if (input->order_assumed && !given.order)
    tpu_notes_add (notes, FALSE,
                   "The model does not state its channel order: assumed order=%s. Set order on "
                   "tpuconvert to change it.",
                   input->spec.order == TPU_ORDER_BGR ? "bgr" : "rgb");
  if (input->fit_assumed && !given.fit)
    tpu_notes_add (notes, FALSE,
                   "The model does not state how a picture is fitted: assumed fit=%s. Set fit on "
                   "tpuconvert to change it.",
                   fits[input->spec.fit]);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-proposals.h"

#include "base/tpu-error.h"

#include <string.h>

#define MOST_OBJECTS 65536
#define MOST_ATTRIBUTES 64
#define MOST_NUMBERS 65536
#define LONGEST_TEXT 65536
#define LONGEST_NAME 1024
/* Of all that one picture's proposals hold. */
#define MOST_MEGABYTES 64
/* In pixels. It is far outside any input, yet safe to scale and to round to an integer. */
#define FARTHEST 1e6f
/* Quantisation takes a score of 1 a little higher. */
#define HIGHEST_SCORE 1.01f

/* What was said of one proposed object. */
typedef struct {
  TpuAttributes *attributes; /* (nullable) */
  GArray *keypoints;         /* (nullable): TpuKeypoint */
} Details;

typedef struct {
  GstTpuDecoderRun run;
  TpuDecoding *decoding;
  GstTpuDecoderKind kind;
  GPtrArray *values; /* GBytes: the floats of each output */
  GArray *details;   /* Details, by the object's number */
  gsize n_bytes;
} Proposals;

static void
details_clear (gpointer data)
{
  Details *details = data;

  tpu_attributes_unref (details->attributes);
  g_clear_pointer (&details->keypoints, g_array_unref);
}

/* Keeps the first complaint. Returns: whether @holds, and all before it did */
static gboolean G_GNUC_PRINTF (3, 4)
    require (Proposals *self, gboolean holds, const gchar *format, ...)
{
  g_autofree gchar *text = NULL, *valid = NULL;
  va_list args;

  if (holds || self->decoding->error)
    return self->decoding->error == NULL;
  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  valid = g_utf8_make_valid (text, -1);
  g_set_error (&self->decoding->error, TPU_ERROR, TPU_ERROR_DECODER, "The decoder of '%s' %s",
               self->decoding->model, valid);
  return FALSE;
}

static gboolean
check_score (Proposals *self, gfloat score)
{
  return require (self, score >= 0 && score <= HIGHEST_SCORE,
                  "gave a score of %g. Give one from 0 to 1; a logit needs a sigmoid first.",
                  (gdouble) score);
}

static gboolean
check_point (Proposals *self, gfloat x, gfloat y)
{
  return require (self, fabsf (x) <= FARTHEST && fabsf (y) <= FARTHEST,
                  "gave a point at %g, %g. Give finite pixels of the model's input.", (gdouble) x,
                  (gdouble) y);
}

static gboolean
check_text (Proposals *self, const gchar *what, const gchar *text, guint longest)
{
  return require (self, text && strlen (text) <= longest && g_utf8_validate (text, -1, NULL),
                  "gave a %s that is not UTF-8 of up to %u bytes.", what, longest);
}

static gboolean
check_object (Proposals *self, gint class_index, gfloat score)
{
  return require (self, self->kind == GST_TPU_DECODER_FINDS_OBJECTS,
                  "proposed an object, but is of the kind that reads the whole picture. Use "
                  "decoder=signal, or GST_TPU_DECODER_FINDS_OBJECTS in a module.") &&
         require (self, self->details->len < MOST_OBJECTS,
                  "proposed more than %d objects. Leave out those under the threshold.",
                  MOST_OBJECTS) &&
         require (self, class_index >= 0 && class_index < TPU_MAX_CLASSES,
                  "gave the class %d. Give one from 0 to %d.", class_index, TPU_MAX_CLASSES - 1) &&
         check_score (self, score);
}

static gboolean
reserve (Proposals *self, gsize n_bytes)
{
  self->n_bytes += n_bytes;
  return require (self, self->n_bytes <= (gsize) MOST_MEGABYTES << 20,
                  "gave more than %d MB for one picture. Leave out the objects under the "
                  "threshold.",
                  MOST_MEGABYTES);
}

/* Returns: the number of the object that has just been proposed */
static gint
number_object (Proposals *self)
{
  return (gint) g_array_set_size (self->details, self->details->len + 1)->len - 1;
}

/* Returns: (transfer none) (nullable) */
static Details *
find_details (Proposals *self, gint object)
{
  return require (self, object >= 0 && (guint) object < self->details->len,
                  "named the object %d. Use a number that add_box or add_corners has returned.",
                  object)
             ? &g_array_index (self->details, Details, object)
             : NULL;
}

/* Returns: (transfer none) (nullable): the attributes of @owner, if they have room for one more */
static TpuAttributes **
find_room (Proposals *self, gint owner, gsize n_bytes)
{
  TpuAttributes **list = &self->decoding->results->attributes;

  if (owner != GST_TPU_DECODER_PICTURE) {
    Details *details = find_details (self, owner);

    if (!details)
      return NULL;
    list = &details->attributes;
  }
  return require (self, tpu_attributes_get_length (*list) < MOST_ATTRIBUTES,
                  "gave one owner more than %d texts and lists of values.", MOST_ATTRIBUTES) &&
                 reserve (self, sizeof (TpuAttribute) + n_bytes)
             ? list
             : NULL;
}

static int
add_box (GstTpuDecoderRun *run, int class_index, float score, float x, float y, float width,
         float height)
{
  Proposals *self = (Proposals *) run;

  if (!check_object (self, class_index, score) || !check_point (self, x, y) ||
      !require (self, width >= 0 && width <= FARTHEST && height >= 0 && height <= FARTHEST,
                "gave a box of %g by %g pixels. Give its left, top, width and height.",
                (gdouble) width, (gdouble) height))
    return GST_TPU_DECODER_REFUSED;
  tpu_decoding_propose (self->decoding, self->details->len, class_index, score,
                        (TpuBox){ x, y, width, height });
  return number_object (self);
}

static int
add_corners (GstTpuDecoderRun *run, int class_index, float score, const float corners[8])
{
  Proposals *self = (Proposals *) run;
  guint n_right = 0, n_left = 0;
  TpuQuad quad;

  for (gsize i = 0; i < 4; i++) {
    quad.points[i] = (TpuPoint){ corners[2 * i], corners[2 * i + 1] };
    check_point (self, quad.points[i].x, quad.points[i].y);
  }
  for (guint i = 0; i < 4; i++) {
    const TpuPoint a = quad.points[i], b = quad.points[(i + 1) % 4], c = quad.points[(i + 2) % 4];
    const gfloat turning = (b.x - a.x) * (c.y - b.y) - (b.y - a.y) * (c.x - b.x);

    n_right += turning > 0;
    n_left += turning < 0;
  }
  if (!check_object (self, class_index, score) ||
      !require (self, n_left == 0 || n_right == 0,
                "gave corners that make no convex shape. Give them in order around it."))
    return GST_TPU_DECODER_REFUSED;
  if (n_left > 0)
    quad = (TpuQuad){ { quad.points[0], quad.points[3], quad.points[2], quad.points[1] } };
  tpu_decoding_propose_corners (self->decoding, self->details->len, class_index, score, &quad);
  return number_object (self);
}

static void
add_keypoint (GstTpuDecoderRun *run, int object, const char *name, float x, float y, float score)
{
  Proposals *self = (Proposals *) run;
  Details *details = find_details (self, object);
  TpuKeypoint point = { NULL, x, y, MIN (score, 1) };

  if (!details || !check_point (self, x, y) || (score != -1 && !check_score (self, score)) ||
      (name && !check_text (self, "name", name, LONGEST_NAME)) || !reserve (self, sizeof point) ||
      !require (self, !details->keypoints || details->keypoints->len < TPU_MAX_KEYPOINTS,
                "gave one object more than %d keypoints.", TPU_MAX_KEYPOINTS))
    return;
  if (!details->keypoints)
    details->keypoints = g_array_new (FALSE, FALSE, sizeof point);
  point.name = g_intern_string (name);
  g_array_append_val (details->keypoints, point);
}

static void
add_text (GstTpuDecoderRun *run, int owner, const char *text, float score)
{
  Proposals *self = (Proposals *) run;
  TpuAttributes **list;

  if (check_text (self, "text", text, LONGEST_TEXT) && check_score (self, score) &&
      (list = find_room (self, owner, strlen (text))))
    tpu_attributes_add (list, tpu_attribute_new_text (self->decoding->model, text, MIN (score, 1)));
}

static void
add_values (GstTpuDecoderRun *run, int owner, const char *name, const float *values, size_t length)
{
  Proposals *self = (Proposals *) run;
  TpuAttributes **list;

  if (!check_text (self, "name", name, LONGEST_NAME) ||
      !require (self, length <= MOST_NUMBERS, "gave more than %d values as '%s'.", MOST_NUMBERS,
                name))
    return;
  for (gsize i = 0; i < length; i++) {
    if (!isfinite (values[i]))
      require (self, FALSE, "gave the value %g in '%s'. Give finite numbers.", (gdouble) values[i],
               name);
  }
  if ((list = find_room (self, owner, strlen (name) + length * sizeof *values)))
    tpu_attributes_add (list,
                        tpu_attribute_new_values (self->decoding->model, name, values, length));
}

static void
fail (GstTpuDecoderRun *run, const char *message)
{
  require ((Proposals *) run, FALSE, "failed. %s", message ? message : "");
}

GstTpuDecoderOutput
tpu_proposals_describe_output (const TpuLayer *layer)
{
  GstTpuDecoderOutput output = { layer->name, layer->shape.dims, layer->shape.rank, .length = 1 };

  for (guint i = 0; i < layer->shape.rank; i++)
    output.length *= layer->shape.dims[i];
  return output;
}

/* Returns: (transfer full): the real numbers of @tensor, as floats */
static GBytes *
read_values (TpuTensor *tensor)
{
  const TpuTable table = tpu_table_of (tensor, 1, FALSE);
  gfloat *values;

  if (tensor->layer.type == TPU_TYPE_FLOAT32)
    return g_bytes_new_with_free_func (tensor->data, tensor->size,
                                       (GDestroyNotify) tpu_tensor_unref, tpu_tensor_ref (tensor));
  values = g_new (gfloat, table.rows);
  tpu_table_read (&table, 0, table.rows, 0, values);
  return g_bytes_new_take (values, table.rows * sizeof *values);
}

/* Gives the objects that survived suppression what was said of them. */
static void
add_details (Proposals *self)
{
  TpuDecoding *decoding = self->decoding;
  const TpuTransform to_pixels =
      decoding->ratios ? tpu_decoding_from_ratios (decoding) : TPU_TRANSFORM_IDENTITY;

  for (guint i = 0, row; i < decoding->candidates->len; i++) {
    TpuObject *object = tpu_decoding_get_object (decoding, i, &row);
    Details *details = &g_array_index (self->details, Details, row);

    if (object && details->keypoints)
      tpu_attributes_add (&details->attributes,
                          tpu_attribute_new (TPU_ATTRIBUTE_KEYPOINTS, decoding->model,
                                             details->keypoints->data, details->keypoints->len));
    if (object)
      tpu_attributes_merge (&object->attributes, details->attributes, &to_pixels);
  }
}

void
tpu_proposals_collect (TpuDecoding *decoding, GstTpuDecoderKind kind, TpuProposeFunc func,
                       gpointer user_data)
{
  g_autofree GstTpuDecoderOutput *outputs = g_new (GstTpuDecoderOutput, decoding->n_outputs);
  g_autoptr (GPtrArray) values = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GArray) details = g_array_new (FALSE, TRUE, sizeof (Details));
  Proposals self = {
    .run = { decoding->results->width, decoding->results->height, outputs, decoding->n_outputs,
             decoding->threshold, add_box, add_corners, add_keypoint, add_text, add_values, fail },
    .decoding = decoding,
    .kind = kind,
    .values = values,
    .details = details,
  };

  g_array_set_clear_func (details, details_clear);
  for (guint i = 0; i < decoding->n_outputs; i++) {
    g_ptr_array_add (values, read_values (decoding->outputs[i]));
    outputs[i] = tpu_proposals_describe_output (&decoding->outputs[i]->layer);
    outputs[i].values = g_bytes_get_data (values->pdata[i], NULL);
  }
  func (&self.run, user_data);
  tpu_decoding_add_objects (decoding);
  add_details (&self);
}

GBytes *
tpu_proposals_get_values (GstTpuDecoderRun *run, guint index)
{
  return g_bytes_ref (((Proposals *) run)->values->pdata[index]);
}

const GError *
tpu_proposals_get_error (const GstTpuDecoderRun *run)
{
  return ((const Proposals *) run)->decoding->error;
}

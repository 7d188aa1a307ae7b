/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finders of text in the manner of DB ("differentiable binarization"): a map of the probability of
 * text, which marks only the core of each line so that neighbouring lines stay apart. */

#include "decode/tpu-blobs.h"
#include "decode/tpu-family.h"

#include <string.h>

#define TEXT_PROBABILITY 0.3f
#define LEAST_SIDE 3
/* A core grows on each side by this times its area over its perimeter. */
#define GROWTH 1.5f

/* No layer of PaddleOCR's detectors is named for text, so they are known by the transposed
 * convolutions that they end in. */
static gboolean
is_paddle_detector (const TpuProbe *probe, TpuSize size)
{
  static const gchar mark[] = "ConvTranspose";
  gsize length = 0;
  gconstpointer file = probe->source->bytes ? g_bytes_get_data (probe->source->bytes, &length) : 0;

  return file && size.width == probe->width && size.height == probe->height &&
         tpu_probe_is_from_paddle (probe) && memmem (file, length, mark, strlen (mark));
}

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  TpuConvention *convention = &plan->convention;
  TpuSize *size = plan->state;

  if (probe->outputs->len == 0 || !tpu_probe_is_plane (probe, 0, size) ||
      !tpu_probe_covers_input (probe, *size))
    return FALSE;
  convention->varies = !is_paddle_detector (probe, *size);
  if (!probe->named &&
      (probe->outputs->len > 1 || (convention->varies && !tpu_probe_is_called (probe, 0, "text"))))
    return FALSE;
  if (!plan->activation)
    plan->activation =
        tpu_probe_exceeds (probe, 0, -0.01f, 1.01f) ? TPU_ACTIVATION_SIGMOID : TPU_ACTIVATION_NONE;

  if (!convention->varies) {
    convention->order = TPU_ORDER_BGR;
    tpu_plan_normalise_as_imagenet (plan);
  }
  convention->side = 640;
  convention->shape = (TpuShapeRule){ 736, 1312, TPU_USUAL_STRIDE, FALSE };
  tpu_plan_mark_read (plan, 0);
  plan->n_classes = 1;
  plan->threshold = 0.5f;
  plan->top_k = 1000;
  plan->box_units = TPU_UNITS_PIXELS;
  return TRUE;
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const TpuSize *size = state;
  const TpuTable table = tpu_table_of (decoding->outputs[0], 1, FALSE);
  const TpuTransform to_input = { .xx = (gdouble) decoding->results->width / size->width,
                                  .yy = (gdouble) decoding->results->height / size->height };
  g_autofree gfloat *cells = g_new (gfloat, table.rows);
  g_autoptr (GArray) blobs = NULL;

  tpu_table_read (&table, 0, table.rows, 0, cells);
  for (guint i = 0; decoding->plan->activation == TPU_ACTIVATION_SIGMOID && i < table.rows; i++)
    cells[i] = tpu_sigmoid (cells[i]);
  blobs = tpu_blobs_find (cells, size->width, size->height, TEXT_PROBABILITY, LEAST_SIDE);
  for (guint i = 0; i < blobs->len; i++) {
    const TpuBlob *blob = &g_array_index (blobs, TpuBlob, i);
    TpuQuad corners = tpu_blob_get_corners (blob, GROWTH * blob->width * blob->height /
                                                      (2 * (blob->width + blob->height)));

    corners = tpu_quad_transform (&corners, &to_input);
    tpu_decoding_propose_corners (
        decoding, i, 0, tpu_blob_get_mean (blob, cells, size->width, size->height), &corners);
  }
  tpu_decoding_add_objects (decoding);
}

const TpuFamily tpu_family_text_map = {
  .name = "text-map",
  .about = "Finders of text, such as PaddleOCR's and DB: a map of the probability of text",
  .tasks = TPU_TASK_DETECT,
  .state_size = sizeof (TpuSize),
  .match = match,
  .decode = decode,
};

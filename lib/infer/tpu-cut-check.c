/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Both models see one painted picture at their top left, and both are decoded with no threshold and
 * no suppression. A detector then gives a box for each of its cells, whatever it is shown. A wrong
 * anchor, stride or unit moves those boxes, while the missing bars only change them a little. */

#include "tpu-cut-check.h"

#include "decode/tpu-workings.h"
#include "regions/tpu-rect.h"
#include "regions/tpu-view.h"
#include "tpu-test-picture.h"

#include <math.h>

/* The whole model's best boxes are sought among more of the cut one's, since ranks change. */
#define N_SOUGHT 400
#define N_DECODED 2000

/* Cells this near to the cut see the input's edge instead of a bar, and answer otherwise. */
#define EDGE 64.0f

/* Boxes are also judged in classes of size, an octave each, which shows a gross fault in one level.
 * A slight one passes: sound models lose up to two thirds of an octave's boxes. */
#define N_OCTAVES 14
#define LEAST_JUDGED 24

#define LEAST_OVERLAP 0.8f

/* A quantised model's weak guesses waver, so that little more than half of them may be found. */
#define LEAST_SHARE 0.5f
#define LEAST_SHARE_OF_OCTAVE 0.2f

/* How far keypoints may move on average, as a share of their box's width plus its height. */
#define MOST_DRIFT 0.1f

/* Returns: (transfer full) (nullable): the best objects in @image, which is not scaled */
static TpuResults *
look (const TpuDecoder *decoder, const TpuVariant *side, const TpuImage *image, GError **error)
{
  const TpuRect all = { 0, 0, image->width, image->height };
  const TpuDecodeSettings settings = { .threshold = 0, .iou_threshold = 1, .top_k = N_DECODED };
  TpuView view = { .placement = { all, all } };
  g_autoptr (GPtrArray) outputs = NULL;
  g_autoptr (TpuTensor) input = NULL;

  tpu_decoder_get_spec (decoder, NULL, &view.spec);
  if (!(input = tpu_view_convert (&view, image, tpu_decoder_get_input (decoder), NULL, error)) ||
      !(outputs = side->run (input, side->data, error)))
    return NULL;
  return tpu_decoder_decode (decoder, (TpuTensor *const *) outputs->pdata,
                             &(TpuBox){ 0, 0, all.width, all.height }, &settings, error);
}

static gboolean
have_same_keypoints (const TpuObject *a, const TpuObject *b)
{
  const TpuAttribute *ours = tpu_attributes_find (a->attributes, TPU_ATTRIBUTE_KEYPOINTS);
  const TpuAttribute *theirs = tpu_attributes_find (b->attributes, TPU_ATTRIBUTE_KEYPOINTS);
  gfloat drift = 0;

  if (!ours || !theirs)
    return ours == theirs;
  for (guint i = 0; i < ours->length; i++) {
    const TpuKeypoint *p = (TpuKeypoint *) ours->items + i, *q = (TpuKeypoint *) theirs->items + i;

    drift += hypotf (p->x - q->x, p->y - q->y);
  }
  return drift <= ours->length * MOST_DRIFT * (a->box.width + a->box.height);
}

static gboolean
has_twin (const TpuObject *object, const GArray *others)
{
  for (guint i = 0; i < others->len; i++) {
    const TpuObject *other = &g_array_index (others, TpuObject, i);

    if (tpu_box_overlap (&object->box, &other->box) >= LEAST_OVERLAP &&
        have_same_keypoints (object, other))
      return TRUE;
  }
  return FALSE;
}

static gboolean
is_clear_of_cut (gfloat centre, guint cut_side, guint whole_side)
{
  return cut_side == whole_side || centre < cut_side - MIN (EDGE, cut_side / 2.0f);
}

/* With @needs_boxes, it is a difference that there are none to compare. */
static gchar *
compare (const TpuResults *whole, const TpuResults *cut, gboolean needs_boxes)
{
  /* The last of each counts all sizes together. */
  guint n_judged[N_OCTAVES + 1] = { 0 }, n_found[N_OCTAVES + 1] = { 0 };

  for (guint i = 0; i < whole->objects->len && n_judged[N_OCTAVES] < N_SOUGHT; i++) {
    const TpuObject *object = &g_array_index (whole->objects, TpuObject, i);
    const TpuBox *box = &object->box;
    guint octave = CLAMP (log2f (tpu_box_area (*box)) / 2, 0, N_OCTAVES - 1);
    gboolean is_found;

    if (!is_clear_of_cut (box->x + box->width / 2, cut->width, whole->width) ||
        !is_clear_of_cut (box->y + box->height / 2, cut->height, whole->height))
      continue;
    is_found = has_twin (object, cut->objects);
    n_judged[octave]++;
    n_judged[N_OCTAVES]++;
    n_found[octave] += is_found;
    n_found[N_OCTAVES] += is_found;
  }
  for (guint i = 0; i <= N_OCTAVES; i++) {
    gfloat share = i == N_OCTAVES                ? LEAST_SHARE
                   : n_judged[i] >= LEAST_JUDGED ? LEAST_SHARE_OF_OCTAVE
                                                 : 0;

    if (n_found[i] < share * n_judged[i])
      return g_strdup_printf ("Only %u of %u boxes in a test picture stay where they were.",
                              n_found[i], n_judged[i]);
  }
  return g_strdup (needs_boxes && n_judged[N_OCTAVES] == 0
                       ? "It gives no box in a test picture, so it cannot be checked."
                       : "");
}

gchar *
tpu_cut_check (const TpuDecoder *whole_decoder, const TpuVariant *whole,
               const TpuDecoder *cut_decoder, const TpuVariant *cut, GError **error)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (0);
  TpuImage image;
  G_GNUC_UNUSED g_autofree guint8 *pixels =
      tpu_test_picture_new (tpu_decoder_get_size (cut_decoder), rng, 0, &image);
  g_autoptr (TpuResults) expected = look (whole_decoder, whole, &image, error);
  g_autoptr (TpuResults) actual = expected ? look (cut_decoder, cut, &image, error) : NULL;
  /* A graph of any size runs as it was exported, and so needs no evidence in its favour. */
  gboolean is_rewritten = !tpu_decoder_get_workings (whole_decoder).input->any_size;

  return actual ? compare (expected, actual, is_rewritten) : NULL;
}

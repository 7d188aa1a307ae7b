/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Each model of the pipeline is a stage with a TpuWatch. A stage is needed if it can give a hidden
 * class, or finds the objects that a needed stage crops. What is hidden is:
 *
 * - all of a hidden class that is listed, or that a stage holds;
 * - for a needed stage that sees the frame, what it has not seen, or has seen otherwise;
 * - for a needed stage that sees crops, each object that it should have seen, if any of it is so.
 *
 * A late result is of an earlier frame, so thumbnails of the last frames are kept. Until the end,
 * boxes are in fractions of the frame. */

#include "tpu-hider.h"

#include "base/tpu-error.h"
#include "regions/tpu-rect.h"
#include "regions/tpu-targets.h"
#include "tpu-watch.h"

/* Of a box's size, on each side: detectors cut off hair, chins and hands. */
#define MARGIN 0.15f
/* A result that is later than this many frames shows nothing of the picture. */
#define MOST_LAG 128
/* In pixels. */
#define ROUNDING 0.01f

typedef struct {
  TpuWatch watch;        /* all zero until its first frame */
  TpuClassFilter *crops; /* (nullable): the objects that it should see, if it sees crops */
  gboolean gives_hidden, is_needed;
  GQueue past; /* Past: the frames since its last result, the newest last */
} Stage;

typedef struct {
  gsize frame;             /* as in TpuScope */
  TpuThumbnail *thumbnail; /* the stages share it */
} Past;

struct _TpuHider {
  TpuConverter *converter;
  TpuClassFilter *filter; /* (nullable): NULL until the stages have been matched with one */
  gboolean has_upstream;  /* another element has attached objects to this stream */
  GArray *models;         /* TpuInference: each stage's own for this frame, without its lists */
  GArray *stages;         /* Stage */
  guint width, height;    /* of the frames that the stages have seen */
  const gchar *doubt;     /* (nullable): see tpu_hider_get_doubt() */
};

static const TpuBox whole = { 0, 0, 1, 1 };

static void
past_free (gpointer past)
{
  g_rc_box_release (((Past *) past)->thumbnail);
  g_free (past);
}

static void
stage_clear (gpointer data)
{
  Stage *stage = data;

  if (stage->watch.baseline)
    tpu_watch_clear (&stage->watch);
  g_clear_pointer (&stage->crops, tpu_class_filter_unref);
  g_queue_clear_full (&stage->past, past_free);
}

TpuHider *
tpu_hider_new (void)
{
  TpuHider *hider = g_new0 (TpuHider, 1);

  hider->converter = tpu_converter_new ();
  hider->models = g_array_new (FALSE, TRUE, sizeof (TpuInference));
  g_array_set_clear_func (hider->models, (GDestroyNotify) tpu_inference_clear);
  hider->stages = g_array_new (FALSE, TRUE, sizeof (Stage));
  g_array_set_clear_func (hider->stages, stage_clear);
  return hider;
}

void
tpu_hider_reset (TpuHider *hider)
{
  g_clear_pointer (&hider->filter, tpu_class_filter_unref);
  g_array_set_size (hider->models, 0);
  g_array_set_size (hider->stages, 0);
}

void
tpu_hider_free (TpuHider *hider)
{
  tpu_hider_reset (hider);
  tpu_converter_free (hider->converter);
  g_array_unref (hider->models);
  g_array_unref (hider->stages);
  g_free (hider);
}

static Stage *
get_stage (const TpuHider *hider, guint index)
{
  return &g_array_index (hider->stages, Stage, index);
}

static const TpuInference *
get_model (const TpuHider *hider, guint index)
{
  return &g_array_index (hider->models, TpuInference, index);
}

/* A stage lists the inferences that have ended late, and then its own for the frame. */
static gboolean
is_own (const GArray *inferences, guint index)
{
  const TpuInference *list = (const TpuInference *) inferences->data;

  if (list[index].status == TPU_STATUS_LATE)
    return FALSE;
  for (guint i = index + 1; i < inferences->len; i++) {
    if (list[i].model == list[index].model)
      return FALSE;
  }
  return TRUE;
}

static gboolean
is_same_model (const TpuInference *a, const TpuInference *b)
{
  return a->model == b->model && a->labels == b->labels && a->scope.decoder == b->scope.decoder &&
         a->scope.crops == b->scope.crops;
}

/* Returns: whether the stages are as they were. From the first that is not, they start afresh. */
static gboolean
follow_models (TpuHider *hider, const GArray *inferences)
{
  guint count = 0, before = hider->stages->len;
  gboolean are_same = TRUE;

  for (guint i = 0; i < inferences->len; i++) {
    TpuInference own = g_array_index (inferences, TpuInference, i);

    if (!is_own (inferences, i))
      continue;
    if (count >= hider->stages->len || !is_same_model (&own, get_model (hider, count))) {
      g_array_set_size (g_array_set_size (hider->stages, count), count + 1);
      g_array_set_size (hider->models, count + 1);
      are_same = FALSE;
    }
    own.events = own.findings = NULL;
    tpu_inference_clear (&g_array_index (hider->models, TpuInference, count));
    g_array_index (hider->models, TpuInference, count++) = tpu_inference_copy (&own);
  }
  g_array_set_size (hider->stages, count);
  g_array_set_size (hider->models, count);
  return are_same && count == before;
}

/* Marks in @needed the stages whose objects stage @index crops. */
static void
match_crops (TpuHider *hider, guint index, gboolean *needed)
{
  const TpuInference *models = get_model (hider, 0);
  Stage *stage = get_stage (hider, index);

  g_clear_pointer (&stage->crops, tpu_class_filter_unref);
  stage->crops = tpu_class_filter_new (models[index].scope.crops);
  /* Under a misspelt class, the objects that were meant are never cropped. */
  if (tpu_targets_find (stage->crops, models, index, FALSE, needed).unmatched &&
      !hider->has_upstream && index > 0) {
    tpu_class_filter_unref (stage->crops);
    stage->crops = tpu_class_filter_new ("all");
    tpu_targets_find (stage->crops, models, index, FALSE, needed);
  }
}

static gboolean
match_stages (TpuHider *hider, const TpuClassFilter *filter, GError **error)
{
  const TpuInference *models = (const TpuInference *) hider->models->data;
  guint count = hider->models->len;
  g_autofree gboolean *needed = g_new0 (gboolean, count);
  const gchar *unmatched = tpu_targets_find (filter, models, count, TRUE, needed).unmatched;

  if (unmatched && !hider->has_upstream && !tpu_targets_are_open (models, count)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "hide= names '%s', but no model before this element can find that, so it would "
                 "never be hidden. Name a label or a class number other than the background's, as "
                 "gst-tpu inspect --json lists them, or use hide=all with a detector.",
                 unmatched);
    return FALSE;
  }
  for (guint i = 0; i < count; i++)
    get_stage (hider, i)->gives_hidden = needed[i];
  for (guint i = count; i-- > 0;) {
    get_stage (hider, i)->is_needed = needed[i];
    if (needed[i] && models[i].scope.crops)
      match_crops (hider, i, needed);
  }
  return TRUE;
}

gboolean
tpu_hider_prepare (TpuHider *hider, TpuClassFilter *filter, const TpuResults *results,
                   GError **error)
{
  gboolean are_same;

  if (results->width != hider->width || results->height != hider->height)
    tpu_hider_reset (hider);
  hider->width = results->width;
  hider->height = results->height;
  are_same = follow_models (hider, results->inferences);
  if (results->upstream && !hider->has_upstream) {
    hider->has_upstream = TRUE;
    are_same = FALSE;
  }
  if (are_same && filter == hider->filter)
    return TRUE;
  g_clear_pointer (&hider->filter, tpu_class_filter_unref);
  if (!match_stages (hider, filter, error))
    return FALSE;
  hider->filter = tpu_class_filter_ref (filter);
  return TRUE;
}

/* Returns: (transfer full): a TpuFinding for each object and segment of @results, which borrows its
 * label */
static GArray *
list_results (const TpuResults *results)
{
  GArray *listed = g_array_new (FALSE, FALSE, sizeof (TpuFinding));
  const TpuSegment *segment;

  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    TpuFinding finding = tpu_results_make_finding (results, &object->what, &object->box);

    g_array_append_val (listed, finding);
  }
  for (guint i = 0;
       (segment = tpu_attributes_get_item (results->attributes, TPU_ATTRIBUTE_SEGMENTS, i)); i++) {
    const TpuBox bounds = tpu_mask_get_bounds (&segment->mask, segment->value);
    TpuFinding finding = tpu_results_make_finding (results, &segment->what, &bounds);

    finding.box = tpu_box_intersect (&finding.box, &whole);
    if (tpu_box_area (finding.box) > 0)
      g_array_append_val (listed, finding);
  }
  return listed;
}

/* Returns: (transfer none) (nullable): the frame that @inference saw. Older ones are dropped. */
static const TpuThumbnail *
go_back (Stage *stage, const TpuInference *inference)
{
  for (GList *link = stage->past.tail; link; link = link->prev) {
    const Past *past = link->data;

    if (past->frame != inference->scope.frame)
      continue;
    while (stage->past.head != link)
      past_free (g_queue_pop_head (&stage->past));
    return past->thumbnail;
  }
  return NULL;
}

/* Gives stage @index its results on the frame @now. */
static void
update_stage (TpuHider *hider, guint index, const TpuResults *results, const GArray *listed,
              TpuThumbnail *now)
{
  const TpuInference *model = get_model (hider, index), *freshest = NULL;
  const Past past = { model->scope.frame, g_rc_box_acquire (now) };
  Stage *stage = get_stage (hider, index);

  if (!stage->watch.baseline)
    tpu_watch_init (&stage->watch, now);
  g_queue_push_tail (&stage->past, g_memdup2 (&past, sizeof past));
  if (stage->past.length > MOST_LAG)
    past_free (g_queue_pop_head (&stage->past));

  /* Only the freshest result has its segments listed, so only its views count as seen. */
  for (guint i = 0; i < results->inferences->len; i++) {
    const TpuInference *inference = &g_array_index (results->inferences, TpuInference, i);

    if (!is_same_model (inference, model) ||
        (inference->status != TPU_STATUS_DONE && inference->status != TPU_STATUS_LATE))
      continue;
    if (freshest)
      tpu_watch_add (&stage->watch, freshest, NULL);
    freshest = inference;
  }
  if (!freshest)
    return;
  tpu_watch_add (&stage->watch, freshest, go_back (stage, freshest));
  for (guint i = 0; i < listed->len; i++) {
    if (g_array_index (listed, TpuFinding, i).what.model == model->model)
      tpu_watch_hold (&stage->watch, &g_array_index (listed, TpuFinding, i));
  }
}

/* Appends to @boxes those of @findings (nullable) that may be of a class in @filter. "all" means
 * every object, so an attribute is chosen only by its label. */
static void
choose (GArray *boxes, const GArray *findings, const TpuClassFilter *filter)
{
  gboolean is_all = tpu_class_filter_admits (filter, &(TpuClass){ .index = G_MAXINT });

  for (guint i = 0; findings && i < findings->len; i++) {
    const TpuFinding *finding = &g_array_index (findings, TpuFinding, i);

    if (finding->is_attribute ? !is_all && tpu_class_filter_admits (filter, &finding->what)
                              : tpu_class_filter_may_admit (filter, &finding->what))
      g_array_append_val (boxes, finding->box);
  }
}

/* Appends to @things the objects that stage @index should have seen as they are now, but has not.
 */
static void
doubt_crops (TpuHider *hider, guint index, const TpuResults *results, const TpuThumbnail *now,
             GArray *things)
{
  g_autoptr (GArray) objects = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  gboolean classifies = get_model (hider, index)->scope.gives == TPU_GIVES_CLASSES;
  Stage *stage = get_stage (hider, index);

  choose (objects, results->upstream, stage->crops);
  choose (objects, results->edited, stage->crops);
  for (guint i = 0; i < index; i++) {
    if (get_model (hider, i)->scope.gives == TPU_GIVES_PLACES)
      choose (objects, get_stage (hider, i)->watch.held, stage->crops);
  }
  tpu_watch_keep_near (&stage->watch, objects);
  tpu_baseline_compare (stage->watch.baseline, now);
  for (guint i = 0; i < objects->len; i++) {
    const TpuBox *box = &g_array_index (objects, TpuBox, i);

    if (tpu_baseline_doubts (stage->watch.baseline, box) ||
        (classifies && !tpu_watch_has_classified (&stage->watch, box)))
      g_array_append_vals (things, box, 1);
  }
}

/* Whether anything has looked for the hidden classes, or for the objects that hold them. Another
 * element shows that it has looked only by what it finds. */
static gboolean
has_source (const TpuHider *hider, const TpuResults *results)
{
  for (guint i = 0; i < hider->stages->len; i++) {
    const TpuScope *scope = &get_model (hider, i)->scope;

    if (get_stage (hider, i)->is_needed && !scope->crops)
      return TRUE;
  }
  return results->upstream != NULL;
}

/* Appends @box to @boxes, in pixels, unless one of them covers it. @index is theirs. */
static void
add_box (GArray *boxes, TpuBoxIndex *index, TpuBox box, const TpuRect *area)
{
  const guint *near;
  guint n_near;

  box = (TpuBox){ box.x * area->width, box.y * area->height, box.width * area->width,
                  box.height * area->height };
  near = tpu_box_index_find (index, &box, &n_near);
  for (guint i = 0; i < n_near; i++) {
    if (tpu_box_covers (&g_array_index (boxes, TpuBox, near[i]), &box, ROUNDING))
      return;
  }
  tpu_box_index_add (index, boxes->len, &box);
  g_array_append_val (boxes, box);
}

GArray *
tpu_hider_find (TpuHider *hider, const TpuResults *results, const TpuImage *image,
                const TpuRect *area)
{
  TpuThumbnail *thumbnail = tpu_thumbnail_new (hider->converter, image, area);
  g_autoptr (GArray) listed = list_results (results);
  g_autoptr (GArray) doubts = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  g_autoptr (GArray) things = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (TpuBox));
  g_autoptr (TpuBoxIndex) index = NULL;

  hider->doubt = NULL;
  if (!has_source (hider, results)) {
    hider->doubt = "nothing upstream has looked for the hidden classes";
    g_array_append_val (doubts, whole);
  }
  for (guint i = 0; i < hider->stages->len; i++) {
    Stage *stage = get_stage (hider, i);

    update_stage (hider, i, results, listed, thumbnail);
    if (!stage->is_needed)
      continue;
    if (get_model (hider, i)->scope.crops) {
      guint n_before = things->len;

      doubt_crops (hider, i, results, thumbnail, things);
      if (!hider->doubt && things->len > n_before)
        hider->doubt = "a model has not seen an object as it looks in this frame";
    } else {
      tpu_baseline_compare (stage->watch.baseline, thumbnail);
      tpu_baseline_list_doubts (stage->watch.baseline, doubts);
      if (!hider->doubt && doubts->len > 0)
        hider->doubt = "a model has not seen the picture as it looks in this frame";
    }
    if (stage->gives_hidden)
      choose (things, stage->watch.held, hider->filter);
  }
  choose (things, results->upstream, hider->filter);
  choose (things, results->edited, hider->filter);
  choose (things, listed, hider->filter);

  index =
      tpu_box_index_new (&(TpuBox){ 0, 0, area->width, area->height }, doubts->len + things->len);
  for (guint i = 0; i < doubts->len; i++)
    add_box (boxes, index, g_array_index (doubts, TpuBox, i), area);
  for (guint i = 0; i < things->len; i++)
    add_box (boxes, index, tpu_box_grow (&g_array_index (things, TpuBox, i), MARGIN), area);
  g_rc_box_release (thumbnail);
  return boxes;
}

const gchar *
tpu_hider_get_doubt (const TpuHider *hider)
{
  return hider->doubt;
}

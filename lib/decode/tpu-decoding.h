/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One frame being decoded, and the steps that families share. */

#pragma once

#include "tpu-plan.h"
#include "tpu-scan.h"
#include "tpu-selection.h"

#include <math.h>

G_BEGIN_DECLS

/* Only this many, the best, compete for a place among the objects. */
#define TPU_MAX_CANDIDATES 8192

typedef struct {
  TpuBox box;
  gfloat score;
  guint class_index;
  guint row;          /* the family's own reference */
  gint object;        /* what it became, or was suppressed by; -1 for neither */
  gint corners;       /* its place among the decoding's; -1 if it is upright */
  guint8 kept;        /* it became @object */
  guint8 is_unwanted; /* by its class or its score; it can only become surplus */
} TpuCandidate;

typedef struct {
  const TpuPlan *plan;
  TpuTensor *const *outputs; /* of the shapes that were probed, unless the plan is varying */
  guint n_outputs;
  TpuBox picture;
  gfloat threshold;       /* no class is found under it */
  gfloat usual_threshold; /* for the classes that have none of their own */
  gfloat iou_threshold;
  guint top_k;
  /* These five are as in TpuDecodeSettings. */
  const TpuSelection *selection;
  TpuTransform to_fractions;
  TpuProposeFunc propose;
  gpointer propose_data;
  gboolean lists_surplus;
  TpuResults *results; /* as large as the input */

  const gchar *model;
  TpuLabelSet *labels;             /* (nullable) */
  const GPtrArray *keypoint_names; /* (nullable) */

  GError *error;      /* (owned) (nullable): a family sets it to fail the frame */
  GArray *candidates; /* TpuCandidate */
  GArray *corners;    /* (owned) (nullable): TpuQuad */
  gfloat stray_score; /* one that was well above 1, which fails the frame; otherwise 0 */
  guint n_counted;    /* the objects that count towards top-k */
  gboolean ratios;    /* boxes were fractions of the input; set by tpu_decoding_add_objects() */
} TpuDecoding;

/* Returns: (transfer none): class @index with its label, and @score brought within 0..1 */
TpuClass tpu_decoding_class (const TpuDecoding *decoding, guint index, gfloat score);

/* Whether @what is of a class to report, and sure enough for that class. */
gboolean tpu_decoding_wants (const TpuDecoding *decoding, const TpuClass *what);

/* Lists @what at @box as surplus, if that was asked for. No object may be added after it. */
void tpu_decoding_leave_out (TpuDecoding *decoding, const TpuClass *what, const TpuBox *box);

/* Sorts @list, whose items start with a TpuClass, and cuts it to top-k. Equals keep their order. */
void tpu_decoding_keep_top (const TpuDecoding *decoding, GArray *list);

/* Returns: the box in four columns from @first, in the plan's format */
TpuBox tpu_decoding_read_box (const TpuDecoding *decoding, const TpuTable *table, guint row,
                              guint first);

/* Whether @box, as the model gives it, is in fractions of the input. */
gboolean tpu_decoding_is_in_ratios (const TpuDecoding *decoding, const TpuBox *box);

/* Offers an object. One that is under the threshold, empty or not finite is ignored. */
void tpu_decoding_propose (TpuDecoding *decoding, guint row, gfloat class_index, gfloat score,
                           TpuBox box);

/* As tpu_decoding_propose(), for an object that is turned. It is suppressed by its @corners, and
 * its box is the upright one around them. */
void tpu_decoding_propose_corners (TpuDecoding *decoding, guint row, gfloat class_index,
                                   gfloat score, const TpuQuad *corners);

/* Sorts the candidates, suppresses those that overlap a better one of their class, and adds the
 * best of the rest to the results, in pixels. */
void tpu_decoding_add_objects (TpuDecoding *decoding);

/* After the family's decode(): see TpuDecodeSettings.lists_surplus. */
void tpu_decoding_add_surplus (TpuDecoding *decoding);

/* Returns: (transfer none) (nullable): the object that @candidate became */
TpuObject *tpu_decoding_get_object (const TpuDecoding *decoding, guint candidate, guint *row);

/* Gives the frame an attribute with copies of @items, if there are any. */
void tpu_decoding_add_attribute (TpuDecoding *decoding, TpuAttributeKind kind, const GArray *items);

/* Only if the plan has keypoints. Returns: (transfer none): those of @object, to be changed */
TpuKeypoint *tpu_decoding_get_keypoints (const TpuDecoding *decoding, TpuObject *object);

/* Sets keypoint @index of the plan's. @score is NAN if the model gives none. One that is no
 * probability fails the frame. */
void tpu_decoding_set_keypoint (TpuDecoding *decoding, TpuObject *object, guint index, gfloat x,
                                gfloat y, gfloat score);

/* Returns: the scaling from the model's outputs in 0..1 to pixels */
static inline TpuTransform
tpu_decoding_from_ratios (const TpuDecoding *decoding)
{
  const TpuSize size = decoding->plan->ratio_size;

  return (TpuTransform){ .xx = size.width ? size.width : decoding->results->width,
                         .yy = size.width ? size.height : decoding->results->height };
}

static inline TpuBox
tpu_box_from_centre (gfloat x, gfloat y, gfloat width, gfloat height)
{
  return (TpuBox){ x - width / 2, y - height / 2, width, height };
}

static inline gfloat
tpu_sigmoid (gfloat logit)
{
  return 1 / (1 + expf (-logit));
}

/* Returns: the decoding's threshold for values that have yet to go through @activation. It errs
 * low. */
gfloat tpu_decoding_raw_threshold (const TpuDecoding *decoding, TpuActivation activation);

/* Returns: the score of the @value in @row of @table, after @activation */
gfloat tpu_activate (TpuActivation activation, const TpuTable *table, guint row, gfloat value);

G_END_DECLS

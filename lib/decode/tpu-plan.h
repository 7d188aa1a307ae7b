/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a family worked out about one model. */

#pragma once

#include "model/tpu-facts.h"
#include "tpu-decoder.h"

G_BEGIN_DECLS

/* The points of the usual human pose. */
#define TPU_COCO_KEYPOINTS 17

/* How a family's publisher prepares a picture. It fills in what no file states. */
typedef struct {
  TpuFit fit;
  gboolean top_left, keeps_height;
  guint pad;
  gfloat crop_fraction; /* 0 for 1 */
  TpuFilter filter;
  TpuOrder order;
  gfloat mean[3], std[3];
  /* The family's models are normalised in many ways, so a float model has to tell which is its. */
  gboolean varies;
  gboolean classifies; /* so it takes the centre crop of a preset that has one */
  gboolean firm;       /* all of the family's models are normalised so, the quantised ones too */
  guint side;          /* for an input of any size; 0 if there is no usual one */
  TpuShapeRule shape;  /* for such an input, if it follows the picture's shape */
} TpuConvention;

/* tpu_plan_init() zeroes the fields, except those that the facts state and those whose comment
 * gives a default. */
typedef struct {
  gboolean weak;     /* only a common shape fits, so any family that knows better wins */
  gboolean fallback; /* it reports the numbers as they are, so any other family wins */
  gboolean varying;  /* the family reads outputs of any length */

  TpuConvention convention; /* stretched RGB in 0..1 */
  gfloat threshold;
  gfloat iou_threshold; /* 1, which suppresses nothing */
  guint top_k;          /* 300 */

  guint n_classes; /* 0 if the model does not tell */
  TpuBackground background;
  /* (nullable): set where a list of COCO's names of the given length would be numbered wrongly for
   * this family. It says how the family counts, and which list to give. */
  const gchar *coco_mismatch;
  TpuActivation activation;
  TpuBoxFormat box_format;
  TpuUnits box_units;
  TpuSize ratio_size; /* what outputs in 0..1 are fractions of; zero for the input */
  guint n_keypoints;
  gboolean keypoints_saturate;        /* their scores are peaks or coarse steps, which may pass 1 */
  const gchar *const *keypoint_names; /* (nullable): the family's own, one for each */

  /* A bit for each of the first outputs that the family passes over; see tpu_plan_mark_read(). */
  guint64 unread;

  gpointer state;  /* zeroed, and of the family's state_size */
  GArray *anchors; /* (owned) (nullable): TpuAnchor */
  GPtrArray *notes;
} TpuPlan;

void tpu_plan_init (TpuPlan *plan, const TpuFacts *facts, gsize state_size);
void tpu_plan_clear (TpuPlan *plan);

/* A family that may pass over outputs marks those that it reads. The user is told of the rest. */
void tpu_plan_mark_read (TpuPlan *plan, guint layer);

/* Sets the convention's mean and deviation, the same for all channels. */
void tpu_plan_normalise (TpuPlan *plan, gfloat mean, gfloat std);

/* Sets them to ImageNet's, in the order red, green, blue. */
void tpu_plan_normalise_as_imagenet (TpuPlan *plan);

/* Returns: (transfer full): an empty list of TpuNote */
GPtrArray *tpu_notes_new (void);
void tpu_notes_add (GPtrArray *notes, gboolean warning, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuPlan, tpu_plan_clear)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where a detector's outputs keep the parts of an object, and how those are coded. Many families
 * differ only in how they work this out, and share the one decoder that reads it. */

#pragma once

#include "tpu-grid.h"
#include "tpu-instance-mask.h"
#include "tpu-probe.h"

G_BEGIN_DECLS

/* One for each anchor of each level. */
#define TPU_MAX_SECTIONS 32

/* Some neighbouring columns of an output. */
typedef struct {
  guint layer;
  guint columns;   /* in all of the layer */
  gboolean planar; /* each column is contiguous */
  guint first_row;
  guint first, width; /* the columns that are meant; a @width of 0 is no field */
} TpuField;

/* Rows that are read alike: all of them, or those of one anchor in one map. */
typedef struct {
  TpuField parts[TPU_N_PARTS];
  guint rows;           /* 0 for as many as there are */
  guint stride, across; /* of a map, in pixels and in cells */
  gfloat anchor[2];     /* a width and a height in pixels; 0 without anchors */
} TpuSection;

/* A family's state. */
typedef struct {
  TpuSection sections[TPU_MAX_SECTIONS];
  guint n_sections;
  TpuField count; /* how many of the rows are real */

  TpuCoding coding;
  guint bins;                   /* for each distance; 0 if it is a plain number */
  gfloat cell_offset;           /* where in its cell the distances start */
  gboolean distances_in_pixels; /* and not in strides */
  gboolean keypoints_decoded;   /* although the boxes are not */
  guint keypoint_size;
  /* Unless this is AUTO, it makes the angle a share of the range from -45 to 135 degrees. */
  TpuActivation angle_activation;

  guint first_class;      /* the scores before it are the background's */
  gboolean takes_root;    /* of the product of objectness and score */
  gboolean is_coarse;     /* quantisation may round a score to well above 1 */
  gboolean order_is_open; /* score and class may be the other way round; a frame's values tell */
  TpuPrototypes prototypes;
  TpuRowMasks masks;
} TpuHead;

/* The names of a face's five points, in the order of YuNet and SCRFD. */
extern const gchar *const tpu_face_keypoints[5];

/* Returns: a section with a row for each cell of the map at @stride, and no parts yet */
TpuSection tpu_section_of_map (const TpuProbe *probe, guint stride);

/* Makes @field all of output @layer. Returns: FALSE if neither its first nor its last dimension is
 * @rows long */
gboolean tpu_field_init (TpuField *field, const TpuProbe *probe, guint layer, guint rows);

/* Returns: @field of @whole, which is its layer's table, cut to at most @rows unless that is 0 */
TpuTable tpu_field_cut (const TpuField *field, TpuTable whole, guint rows);

/* As tpu_probe_sample(), for tpu_field_cut(). */
gboolean tpu_field_sample (const TpuField *field, TpuProbe *probe, guint rows, TpuTable *table);

/**
 * tpu_head_lay_out:
 * @runs: @n_runs fields, which are taken as one row
 * @parts: what they hold, in order; ends with TPU_PART_NONE
 * @keypoints: the columns that all keypoints take; 0 to work that out from the facts
 *
 * Sets those parts of @section. The bins and the prototypes of @head must be known.
 *
 * Returns: FALSE if @parts do not fill @runs, or one would lie in two of them
 */
gboolean tpu_head_lay_out (TpuHead *head, TpuSection *section, const TpuProbe *probe,
                           const TpuField *runs, guint n_runs, const TpuPart *parts,
                           guint keypoints);

/* Tells @plan the classes, the keypoints and the outputs that are left unread.
 * Returns: FALSE if @head lacks a box or scores, or has too many keypoints or classes */
gboolean tpu_head_finish (TpuHead *head, const TpuProbe *probe, TpuPlan *plan);

/* Whether output @layer is a map of the input's size, or of a half, a quarter or an eighth of it.
 * If so, it fills @prototypes. */
gboolean tpu_head_find_prototypes (TpuProbe *probe, guint layer, TpuPrototypes *prototypes);

/* See tpu_decoder_find_scores(). The state of @plan is a TpuHead. */
gboolean tpu_head_find_scores (const TpuPlan *plan, const GArray *outputs, TpuScores *scores);

/* A TpuFamily's decode(), for a TpuHead. */
void tpu_head_decode (TpuDecoding *decoding, gconstpointer state);

G_END_DECLS

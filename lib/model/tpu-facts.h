/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* All that a model and the files beside it state. Whatever is zero or NULL was not stated. */

#pragma once

#include "convert/tpu-convert-spec.h"
#include "convert/tpu-input-size.h"
#include "tpu-labels.h"

G_BEGIN_DECLS

/* Flags, so that a family can serve several. */
typedef enum {
  TPU_TASK_CLASSIFY = 1 << 0,
  TPU_TASK_DETECT = 1 << 1,
  TPU_TASK_POSE = 1 << 2,
  TPU_TASK_INSTANCES = 1 << 3,
  TPU_TASK_SEGMENT = 1 << 4,
  TPU_TASK_EMBED = 1 << 5,
  TPU_TASK_OTHER = 1 << 6,
  TPU_TASK_ORIENTED = 1 << 7,
  TPU_TASK_MAP = 1 << 8,
} TpuTask;

typedef enum {
  TPU_LAYOUT_AUTO,
  TPU_LAYOUT_NCHW,
  TPU_LAYOUT_NHWC,
} TpuLayout;

typedef enum {
  TPU_ALIGN_AUTO,
  TPU_ALIGN_CENTRE,
  TPU_ALIGN_TOP_LEFT,
} TpuAlign;

/* What turns an output's values into scores. */
typedef enum {
  TPU_ACTIVATION_AUTO,
  TPU_ACTIVATION_NONE,
  TPU_ACTIVATION_SIGMOID,
  TPU_ACTIVATION_SOFTMAX,
} TpuActivation;

/* Each is followed by its twin with y first. */
typedef enum {
  TPU_BOX_AUTO,
  TPU_BOX_XYXY,
  TPU_BOX_YXYX,
  TPU_BOX_XYWH,
  TPU_BOX_YXHW,
  TPU_BOX_CXCYWH,
  TPU_BOX_CYCXHW,
} TpuBoxFormat;

typedef enum {
  TPU_UNITS_AUTO,
  TPU_UNITS_PIXELS,
  TPU_UNITS_RATIO,
} TpuUnits;

/* Which class of a reader of text stands for no character. */
typedef enum {
  TPU_BLANK_AUTO,
  TPU_BLANK_FIRST,
  TPU_BLANK_LAST,
} TpuBlank;

/* Whether a character at two steps in a row is one character or two. */
typedef enum {
  TPU_REPEATS_AUTO,
  TPU_REPEATS_MERGE,
  TPU_REPEATS_KEEP,
} TpuRepeats;

/* In the order of TFLite_Detection_PostProcess. */
typedef enum {
  TPU_ROLE_BOXES,
  TPU_ROLE_CLASSES,
  TPU_ROLE_SCORES,
  TPU_ROLE_COUNT,
  TPU_N_ROLES,
} TpuRole;

typedef struct {
  gboolean stated;
  gdouble value;
} TpuStatedNumber;

/* As fractions of the input. */
typedef struct {
  gfloat x, y, width, height; /* x and y are the centre */
} TpuAnchor;

/* How a detector's raw boxes relate to its anchors. */
typedef struct {
  GArray *anchors;      /* TpuAnchor */
  gfloat scale[4];      /* divisors of x, y, width and height */
  gboolean y_first;     /* raw boxes are y, x, height, width */
  gboolean exponential; /* raw sizes are logarithms */
  guint keypoint_column;
} TpuAnchorCoding;

/* What a run of columns in a detector's rows holds. */
typedef enum {
  TPU_PART_NONE, /* ends a list of parts */
  TPU_PART_BOX,
  TPU_PART_SCORE,
  TPU_PART_CLASS,  /* the number of the class that the score is for */
  TPU_PART_SCORES, /* one for each class */
  TPU_PART_OBJECTNESS,
  TPU_PART_ANGLE, /* in radians, clockwise */
  TPU_PART_KEYPOINTS,
  TPU_PART_WEIGHTS, /* of the prototypes of masks */
  TPU_PART_IMAGE,   /* the picture's place in a batch; a negative one ends the rows */
  TPU_PART_SKIP,    /* one column that is not read */
  TPU_N_PARTS,
} TpuPart;

#define TPU_MAX_PARTS 16
#define TPU_MAX_ANCHOR_SIZES 30

/* How the four values of a box relate to the cell of a map that gives them. */
typedef enum {
  TPU_CODING_NONE,        /* they are a box already */
  TPU_CODING_DISTANCES,   /* from a point in the cell to each side, perhaps as bins */
  TPU_CODING_EXPONENTIAL, /* the centre's offset, and the logarithm of the size */
  TPU_CODING_SQUARED,     /* YOLOv5's, relative to an anchor */
} TpuCoding;

/* How a description lays out a detector's outputs. */
typedef struct {
  TpuPart columns[TPU_MAX_PARTS + 1];
  TpuCoding coding;
  guint bins;
  guint n_anchors;
  gfloat anchors[2 * TPU_MAX_ANCHOR_SIZES]; /* widths and heights in pixels, the finest map first */
  TpuStatedNumber cell_offset;
} TpuHeadFacts;

typedef struct {
  /* The input. */
  guint width, height;
  TpuShapeRule shape;      /* where the size is one of many that the model was trained on */
  gboolean size_described; /* by the user, so a layer of another size is an error */
  TpuLayout layout;
  TpuInputSettings input;
  gboolean normalisation_damaged;      /* the metadata states one that cannot be read */
  gboolean normalisation_described;    /* by the user, so it holds even if it saturates */
  gboolean preset_given, preset_crops; /* `preprocess` names one; and it chose the fit */
  TpuAlign align;
  TpuStatedNumber pad, crop_fraction;

  /* What the model is. */
  gchar *family;
  gchar *module_name; /* the description's decoder-module, as it is written there */
  TpuTask task;
  gchar *task_name;     /* the file's own word for a task */
  gboolean ultralytics; /* so the family's way to fit a picture is no guess */
  gboolean end_to_end;  /* its rows are final objects */
  gboolean transformer; /* a DETR */

  /* The outputs. */
  gchar *layers[TPU_N_ROLES];
  gboolean layers_described[TPU_N_ROLES]; /* by the user, so the layer must exist */
  guint n_classes;
  gboolean counts_from_zero; /* class 0 is no background */
  TpuActivation activation;
  TpuBoxFormat box_format;
  TpuUnits box_units;
  TpuBlank blank;
  TpuRepeats repeats;
  TpuAnchorCoding coding;
  TpuHeadFacts head;
  guint n_keypoints, keypoint_size; /* the values of each: x, y and perhaps a score */
  GPtrArray *keypoint_names;        /* interned */
  TpuStatedNumber threshold, iou_threshold, top_k;

  TpuLabels *labels;  /* the model's own */
  gchar *labels_path; /* the description's */
  TpuStatedNumber label_offset;

  gchar *description_path;
  GKeyFile *description; /* as it was read, to tell what it states from the rest */
  GPtrArray *warnings;   /* never NULL: sentences on metadata that could not be used */
} TpuFacts;

void tpu_facts_free (TpuFacts *facts);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuFacts, tpu_facts_free)

G_END_DECLS

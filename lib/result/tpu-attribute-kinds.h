/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The kinds of thing that a model or an application can say about an object or a frame.
 *
 * To add a kind, give it a number and an item type here, and a row in tpu-attribute-kinds.c. The
 * row says how its items are shared, freed, moved, written as JSON, drawn, and shown in GStreamer's
 * own metas. The code that draws and the code that writes those metas come later in the order of
 * folders, so they hand the row a TpuPen or a TpuViewer. */

#pragma once

#include "tpu-class.h"
#include "tpu-map.h"
#include "tpu-mask.h"

G_BEGIN_DECLS

/* The decimals that JSON gives. */
#define TPU_PIXEL_DECIMALS 1
#define TPU_SCORE_DECIMALS 4

/* In the order of their JSON fields. */
typedef enum {
  TPU_ATTRIBUTE_KEYPOINTS, /* TpuKeypoint: all of the model's, in its order. On objects. */
  TPU_ATTRIBUTE_MASK,      /* one TpuMask: 1 on the object, 0 elsewhere. On objects. */
  TPU_ATTRIBUTE_CLASSES,   /* TpuClass, best first */
  TPU_ATTRIBUTE_SEGMENTS,  /* TpuSegment, largest first. On frames. */
  TPU_ATTRIBUTE_EMBEDDING, /* gfloat */
  TPU_ATTRIBUTE_TEXT,      /* TpuText */
  TPU_ATTRIBUTE_VALUES,    /* gfloat, under the attribute's name */
  TPU_ATTRIBUTE_MAP,       /* one TpuMap, under the attribute's name */
  TPU_N_ATTRIBUTE_KINDS,
} TpuAttributeKind;

typedef struct {
  const gchar *name; /* (nullable): interned */
  gfloat x, y;
  gfloat score; /* negative if the model gives none */
} TpuKeypoint;

/* The part of the frame that belongs to one class. */
typedef struct {
  TpuClass what; /* its score is the class's share of the frame */
  TpuMask mask;  /* the same for all segments of an attribute */
  guint8 value;  /* this class's value in @mask */
} TpuSegment;

typedef struct {
  GRefString *text; /* (owned): UTF-8 */
  gfloat score;     /* 0..1 */
} TpuText;

/* What one model said, of one kind. Reference-counted. Whoever made it may change it until it is
 * shared. */
typedef struct {
  TpuAttributeKind kind;
  const gchar *model; /* interned */
  GRefString *name;   /* (owned) (nullable): UTF-8; tells apart a model's attributes of one kind */
  guint length;
  gpointer items; /* @length of the kind's type, which own what they point to */
} TpuAttribute;

/* A line of text on the picture. */
typedef struct {
  const TpuClass *what; /* (nullable): written with its score */
  const gchar *text;    /* written if there is no @what */
  gboolean is_main;     /* otherwise it is a runner-up, and written only where there is room */
  gboolean is_legend;   /* it explains a tint, and so takes the colour of @what */
} TpuCaption;

/* What an attribute can be drawn with. The pen knows the colour, and what the user wants shown. */
typedef struct _TpuPen TpuPen;

struct _TpuPen {
  void (*draw_keypoints) (TpuPen *pen, const TpuKeypoint *points, guint count);
  void (*draw_mask) (TpuPen *pen, const TpuMask *mask);
  void (*draw_segment) (TpuPen *pen, const TpuSegment *segment);
  void (*write) (TpuPen *pen, const TpuCaption *caption);
  void (*draw_map) (TpuPen *pen, const TpuMap *map, const gchar *model);
};

/* What one of GStreamer's own metas can hold. Each function is optional. */
typedef struct _TpuViewer TpuViewer;

struct _TpuViewer {
  void (*add_classes) (TpuViewer *viewer, const TpuClass *classes, guint count);
  void (*add_mask) (TpuViewer *viewer, const TpuMask *mask);
  void (*add_segments) (TpuViewer *viewer, const TpuSegment *segments, guint count);
};

/* One row of the table. Each function is optional. */
typedef struct {
  gsize item_size;
  /* Whether a new attribute takes the place of one with its kind, model and name. */
  gboolean replaces;

  /* Takes a reference to all that @item points to, and releases those references. */
  void (*share_item) (gpointer item);
  void (*clear_item) (gpointer item);

  /* Moves the items of @attribute, which is not shared. Only for kinds that have a place. */
  void (*transform) (TpuAttribute *attribute, const TpuTransform *transform);

  /* Appends the JSON fields that hold only the last attribute of the kind. @box is its owner's. */
  void (*append_last) (GString *json, const TpuAttribute *attribute, const TpuBox *box);
  /* The JSON list that holds every attribute of the kind, and what appends one's entries to it. */
  const gchar *list_key;
  void (*append_entries) (GString *json, const TpuAttribute *attribute);

  /* Shapes are drawn first, and all text over them. */
  void (*draw) (const TpuAttribute *attribute, TpuPen *pen);
  void (*write) (const TpuAttribute *attribute, TpuPen *pen);

  void (*view) (const TpuAttribute *attribute, TpuViewer *viewer);
} TpuAttributeKindInfo;

/* Returns: (transfer none) */
const TpuAttributeKindInfo *tpu_attribute_kind_get_info (TpuAttributeKind kind);

/* Appends the JSON fields of @what. Its score goes by the name @measure. */
void tpu_class_append_json (GString *json, const TpuClass *what, const gchar *measure);

G_END_DECLS

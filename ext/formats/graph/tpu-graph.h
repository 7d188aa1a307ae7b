/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model's graph in terms that ONNX and TFLite share, for cutting it to a smaller input.
 *
 * The smaller input is the top left corner of the file's. Each tensor of the new graph then stands
 * for a selection from the old one, and each axis records which of its positions are kept. An
 * operator is followed only if its result is again such a selection, so nothing depends on which
 * sizes happen to be equal. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

/* The numbers of a constant are known if it has no more than this, which is enough for a shape. */
#define TPU_GRAPH_MAX_NUMBERS 64

typedef struct TpuGraphAxis TpuGraphAxis;
typedef struct TpuGraphNode TpuGraphNode;
typedef struct TpuGraphValue TpuGraphValue;

struct TpuGraphAxis {
  gint64 was, size;   /* the length in the file, and in the new graph */
  const guint8 *kept; /* of an axis that is cut: 1 or 0 for each of the @was positions */

  /* Area attention deals the cells into equal bands, whose borders move with the size. The axis
   * along a band has no @kept, but the axis that joining the bands gives back. */
  const TpuGraphAxis *banded;
};

/* What is known of a tensor whose elements are positions, which a cut gives other numbers. */
typedef struct {
  const TpuGraphAxis *along; /* (nullable): the axis that they count along, if it is cut */
  gboolean is_shifted;       /* its length in the file has been added to them */

  /* Unless this is 0, the last axis is so long, and only its @column counts along that axis. */
  guint n_columns, column;
  gboolean is_zero; /* all of them, or the first column: they count along a batch of one */
} TpuGraphPositions;

struct TpuGraphValue {
  TpuGraphAxis axes[TPU_MAX_RANK];
  guint rank;
  gboolean has_shape;   /* if not, then no axis is cut */
  gboolean is_constant; /* it does not depend on the elements of any input */
  TpuDataType type;     /* of a value with @data or @numbers */

  const guint8 *data;     /* (nullable): all the elements, little-endian */
  const gdouble *numbers; /* (nullable): the elements of a small constant */
  TpuGraphPositions positions;

  TpuGraphNode *maker;       /* (nullable) */
  const TpuGraphValue *like; /* (nullable): the file's constant that this one is cut from */
  gsize id;                  /* the format's own */
  gboolean is_new;           /* the file does not store it, or not like this */
  gboolean is_needed;        /* an output depends on it */
};

/* The comments list the inputs that follow the operands. */
typedef enum {
  TPU_OP_UNKNOWN,
  TPU_OP_CONSTANT, /* the reader has filled in the output */
  TPU_OP_COPY,
  TPU_OP_CAST,
  TPU_OP_CONVERT, /* to or from a quantised type, by a scale that the tensor carries */
  TPU_OP_FLOOR,
  TPU_OP_UNARY,            /* keeps the shape, and has no parameter for each position */
  TPU_OP_CHANNELWISE,      /* keeps the shape; parameters, which lie along @axis */
  TPU_OP_DYNAMIC_QUANTISE, /* keeps the shape, and makes two scalars */
  TPU_OP_ADD,
  TPU_OP_SUBTRACT,
  TPU_OP_MULTIPLY,
  TPU_OP_DIVIDE,
  TPU_OP_MODULO,
  TPU_OP_EQUAL,
  TPU_OP_WHERE,
  TPU_OP_BROADCAST, /* any other that works element by element */
  TPU_OP_MATMUL,
  TPU_OP_DENSE,
  TPU_OP_REDUCE, /* axes; the result does not grow with their length, as a mean does not */
  TPU_OP_SUM,    /* axes */
  TPU_OP_GLOBAL_POOL,
  TPU_OP_CONVOLVE,
  TPU_OP_DEPTHWISE,
  TPU_OP_POOL,
  TPU_OP_DECONVOLVE,
  TPU_OP_PAD,    /* amounts, value, axes */
  TPU_OP_RESIZE, /* with @channels_last, rows and columns; else region, scales, sizes */
  TPU_OP_SPACE_TO_DEPTH,
  TPU_OP_DEPTH_TO_SPACE,
  TPU_OP_SHAPE,
  TPU_OP_FILL, /* has no operand; shape, value */
  TPU_OP_RANGE,
  TPU_OP_RESHAPE, /* shape */
  TPU_OP_FLATTEN,
  TPU_OP_SQUEEZE,   /* axes */
  TPU_OP_UNSQUEEZE, /* axes */
  TPU_OP_TRANSPOSE, /* order */
  TPU_OP_EXPAND,    /* shape */
  TPU_OP_TILE,      /* repeats */
  TPU_OP_CONCAT,
  TPU_OP_PACK,
  TPU_OP_UNPACK,
  TPU_OP_SPLIT,         /* sizes */
  TPU_OP_SLICE,         /* starts, ends, axes, steps */
  TPU_OP_SIZED_SLICE,   /* starts, sizes */
  TPU_OP_STRIDED_SLICE, /* starts, ends, steps */
  TPU_OP_TOP_K,         /* k */
  TPU_OP_ARG_MAX,
  TPU_OP_NON_ZERO,
  TPU_OP_SUPPRESS, /* gives rows of batch, class and box */
  TPU_OP_GATHER,
  TPU_OP_GATHER_ELEMENTS,
  TPU_OP_GATHER_ND,
  TPU_N_OPS
} TpuGraphOp;

/* How a kernel moves along one axis. */
typedef struct {
  gint64 kernel, stride, dilation;
  gint64 before, after; /* padding; for a deconvolution, what is taken off */
} TpuGraphWindow;

typedef enum {
  TPU_PADDING_GIVEN,
  TPU_PADDING_SAME_UPPER, /* an odd one goes at the end */
  TPU_PADDING_SAME_LOWER,
} TpuGraphPadding;

struct TpuGraphNode {
  const gchar *name;           /* of the operator, for messages */
  GPtrArray *inputs, *outputs; /* TpuGraphValue, or NULL where one is left out */
  gsize id;                    /* the format's own; 0 for a Gather that the file does not have */
  gint64 axis, end_axis;       /* a shape is of the axes from the one up to the other */
  gint64 factor;               /* a block's side, or a deconvolution's groups */
  TpuGraphWindow windows[2];
  TpuGraphOp op;

  /* The operands are the inputs from @first on, @step apart, since quantised operators have scales
   * between them. */
  guint first, step;

  TpuGraphPadding padding;
  TpuDataType type; /* that a cast gives */
  guint start_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask;
  gboolean channels_last; /* it takes TFLite's layouts, also of weights and paddings */
  gboolean rounds_up, keeps_axes, aligns_corners;
  gboolean transposes[2];
  gboolean is_changed; /* its inputs or outputs are not the file's */
  gboolean is_needed;
};

typedef struct {
  GPtrArray *nodes;   /* TpuGraphNode, each after those that it reads from */
  GPtrArray *values;  /* TpuGraphValue */
  GPtrArray *outputs; /* TpuGraphValue */
  GPtrArray *memory, *lists;
  gsize spent;            /* bytes in @memory */
  TpuDataType index_type; /* of the shapes and positions that are made */
  gboolean can_gather;    /* the format's writer can add a Gather */
} TpuGraph;

/* The graph owns all that the calls below return. */
TpuGraph *tpu_graph_new (TpuDataType index_type, gboolean can_gather);
void tpu_graph_free (TpuGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuGraph, tpu_graph_free)

/* Returns: @size zeroed bytes */
gpointer tpu_graph_allocate (TpuGraph *graph, gsize size);

/* Whether more memory has been spent than any real model needs. */
gboolean tpu_graph_is_overspent (const TpuGraph *graph);

TpuGraphNode *tpu_graph_add_node (TpuGraph *graph, TpuGraphOp op, const gchar *name, gsize id);
TpuGraphValue *tpu_graph_add_value (TpuGraph *graph);

/* Returns: a new constant list */
TpuGraphValue *tpu_graph_add_list (TpuGraph *graph, const gint64 *list, guint length);

/* These leave @value without a shape, and return FALSE, if it would be too large. */
gboolean tpu_graph_set_axes (TpuGraphValue *value, const TpuGraphAxis *axes, guint rank);
gboolean tpu_graph_set_shape (TpuGraphValue *value, const TpuShape *shape);

/* Makes @value, which has its shape, a constant. @data is borrowed, and ignored unless it fits. */
void tpu_graph_set_data (TpuGraph *graph, TpuGraphValue *value, TpuDataType type,
                         const guint8 *data, gsize size);

/* Makes @value a new constant that holds @list. */
void tpu_graph_set_list (TpuGraph *graph, TpuGraphValue *value, const gint64 *list, guint length);

/* Returns: how many elements @value has in the file, and in the new graph */
gint64 tpu_graph_count (const TpuGraphValue *value);
gint64 tpu_graph_count_kept (const TpuGraphValue *value);

/* @value: (nullable) */
gboolean tpu_graph_is_cut (const TpuGraphValue *value);

/* Returns: (nullable) */
TpuGraphValue *tpu_graph_input (const TpuGraphNode *node, guint position);
TpuGraphValue *tpu_graph_operand (const TpuGraphNode *node, guint index);
TpuGraphValue *tpu_graph_output (const TpuGraphNode *node, guint position);

void tpu_graph_set_input (TpuGraphNode *node, guint position, TpuGraphValue *value);

/* Reads whole numbers, clamped to 32 bits. @value: (nullable)
 * Returns: how many, or -1 if they are not known */
gint tpu_graph_read_list (const TpuGraphValue *value, gint64 list[TPU_GRAPH_MAX_NUMBERS]);

/* Marks the nodes and values that the outputs depend on, and no others. */
void tpu_graph_mark_needed (TpuGraph *graph);

G_END_DECLS

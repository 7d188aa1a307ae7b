/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the rules for operators share: arithmetic on axes, and the cutting of constants. */

#pragma once

#include "tpu-graph.h"

G_BEGIN_DECLS

/* The longest axis that may be cut. */
#define TPU_AXIS_MAX_CUT (1 << 25)

/* A rule gives the outputs of @node their axes, and changes the constants that it reads. @in is its
 * first operand and @out its first output.
 * Returns: (nullable): why that cannot be done, in words that follow the operator's name */
typedef const gchar *TpuGraphRule (TpuGraph *graph, TpuGraphNode *node, TpuGraphValue *in,
                                   TpuGraphValue *out);

#define TPU_GRAPH_MISFIT "has inputs or settings that do not fit it"
#define TPU_GRAPH_COMPUTED "takes a setting that is only known in a run"
#define TPU_GRAPH_NEEDS_ALL "needs rows or columns that would be cut off"

TpuGraphAxis tpu_axis_whole (gint64 length);

/* @kept: is borrowed */
TpuGraphAxis tpu_axis_from_kept (const guint8 *kept, gint64 was);

/* Keeps the first @size positions. Returns: FALSE if there are none, or too many */
gboolean tpu_axis_from_start (TpuGraph *graph, gint64 was, gint64 size, TpuGraphAxis *axis);

gboolean tpu_axis_is_cut (const TpuGraphAxis *axis);

/* Whether only the end of @axis is gone, so that neighbours are still neighbours. */
gboolean tpu_axis_is_start (const TpuGraphAxis *axis);
gboolean tpu_axis_equal (const TpuGraphAxis *a, const TpuGraphAxis *b);

/* Returns: how many of the positions before @position are kept */
gint64 tpu_axis_count_before (const TpuGraphAxis *axis, gint64 position);

/* Finds @parts, whose @was are set and multiply to that of @axis, the slowest first.
 * Returns: FALSE if what is kept is not a selection along each part */
gboolean tpu_axis_split (TpuGraph *graph, const TpuGraphAxis *axis, TpuGraphAxis *parts,
                         guint n_parts);

/* Counts a negative @index from the end. Returns: FALSE if it is not below @rank */
gboolean tpu_axis_find (gint64 index, guint rank, guint *position);

/* Sets a bit of @chosen for each axis that the constant @list names. */
gboolean tpu_axis_choose (const TpuGraphValue *list, guint rank, guint *chosen);

/* Gives @out its @axes. Returns: as a rule does */
const gchar *tpu_graph_conclude (TpuGraphValue *out, const TpuGraphAxis *axes, guint rank);

/* Puts a new constant in the place of an input, which other nodes may share. */
void tpu_graph_replace_list (TpuGraph *graph, TpuGraphNode *node, guint position,
                             const gint64 *list, guint length);

/* Likewise with the new sizes of @axes, if any of them is cut. */
void tpu_graph_replace_sizes (TpuGraph *graph, TpuGraphNode *node, guint position,
                              const TpuGraphAxis *axes, guint rank);

/* Makes sure that an operand has @axes, which in the file are as long as its own. A constant, such
 * as a detector's anchors, is cut to them. Returns: as a rule does */
const gchar *tpu_graph_fit_operand (TpuGraph *graph, TpuGraphNode *node, guint index,
                                    const TpuGraphAxis *axes);

G_END_DECLS

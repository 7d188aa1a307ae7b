/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a family may look at to recognise a model. */

#pragma once

#include "model/tpu-facts.h"
#include "tpu-decoder.h"
#include "tpu-table.h"

G_BEGIN_DECLS

typedef struct _TpuFamily TpuFamily;

typedef struct {
  const TpuFacts *facts;
  const TpuLayer *input; /* one frame; nothing is free */
  guint width, height;
  gboolean planar;           /* the input is NCHW */
  GArray *outputs;           /* TpuLayer, for one frame; nothing is free */
  guint n_labels;            /* in the list that will be used; 0 without one */
  const GPtrArray *alphabet; /* (nullable): the labels or metadata, read as one */
  gboolean named;    /* the user chose the family, so only what cannot be decoded is refused */
  const gchar *hint; /* static; a family that nearly fits may leave the cure here */
  const TpuDecoderSource *source;
  const TpuFamily *module; /* (nullable): the user's own, which is then the only one to try */

  /*< private >*/
  gboolean tried;
  GPtrArray *samples;
  GError *trial_error;
} TpuProbe;

/* An output of the form NCHW or NHWC, for one picture. */
typedef struct {
  guint width, height, channels;
  gboolean planar;
} TpuMapShape;

/* Fills @outputs, with a trial run if the model leaves their shapes open. The fields before it
 * must be set, and the rest zero. */
gboolean tpu_probe_start (TpuProbe *probe, GError **error);
void tpu_probe_clear (TpuProbe *probe);

const TpuLayer *tpu_probe_layer (const TpuProbe *probe, guint index);

/* Whether @count is at most @limit, a macro for a number. If not, the hint says so of @what. */
#define tpu_probe_allows(probe, count, limit, what)                                                \
  ((count) <= (limit) ||                                                                           \
   ((probe)->hint = "There can be at most " G_STRINGIFY (limit) " " what ".", FALSE))

/* Returns: the elements of output @index */
guint tpu_probe_size (const TpuProbe *probe, guint index);

/* Whether output @index is [@rows,@columns], after any number of dimensions of 1. */
gboolean tpu_probe_is_matrix (const TpuProbe *probe, guint index, guint *rows, guint *columns);

/* Whether output @index has elements, and at most one dimension that is not 1. */
gboolean tpu_probe_is_vector (const TpuProbe *probe, guint index);

/* Whether output @index is a map of one channel, in either layout or without a dimension for it. */
gboolean tpu_probe_is_plane (const TpuProbe *probe, guint index, TpuSize *size);

/* Returns: output @index, read as NCHW if @planar and else as NHWC; all zero if it is neither */
TpuMapShape tpu_probe_read_map (const TpuProbe *probe, guint index, gboolean planar);

/* Whether a map of @size has the input's shape, and cells that are no smaller than pixels. */
gboolean tpu_probe_covers_input (const TpuProbe *probe, TpuSize size);

/* Whether the first output has a name of the kind that PaddlePaddle's exporters make up. */
gboolean tpu_probe_is_from_paddle (const TpuProbe *probe);

/* Whether the name of output @index has one of @words, which are in lower case between bars. */
gboolean tpu_probe_is_called (const TpuProbe *probe, guint index, const gchar *words);

/* Whether the first output's name is that of a classifier's scores. */
gboolean tpu_probe_names_scores (const TpuProbe *probe);

/* Returns: the output that the metadata or the description gives @role, or -1 */
gint tpu_probe_find_role (const TpuProbe *probe, TpuRole role);

/* Whether there are just two matrices with the same rows. @boxes gets the one with that role,
 * else the one called so, else the only one with four columns, else the wider. */
gboolean tpu_probe_is_pair (const TpuProbe *probe, guint *boxes, guint *rows, guint *box_columns,
                            guint *score_columns);

/* Output @index for a picture of noise, as tpu_table_of() sees it. The first call runs the model.
 * Returns: FALSE if it cannot be run */
gboolean tpu_probe_sample (TpuProbe *probe, guint index, guint columns, gboolean planar,
                           TpuTable *table);

/* Whether a trial run gives output @index a value below @low or above @high. */
gboolean tpu_probe_exceeds (TpuProbe *probe, guint index, gfloat low, gfloat high);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuProbe, tpu_probe_clear)

G_END_DECLS

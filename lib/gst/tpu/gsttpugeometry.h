/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where a buffer's results lie in its picture, and how each change of the picture moves them.
 * gsttpumeta.c says how the changes become known. Not installed. */

#pragma once

#include "convert/tpu-convert.h"
#include "result/tpu-results.h"

#include <gst/video/video.h>

G_BEGIN_DECLS

/* A frame as its caps describe it. */
typedef struct {
  guint width, height;
  gfloat pixel_aspect;
} TpuFrameShape;

/* How well the place of results is known, best first. */
typedef enum {
  TPU_CERTAINTY_TOLD,     /* every element on the way has said what it did */
  TPU_CERTAINTY_INFERRED, /* from caps, properties or a crop meta; too little to hide by */
  TPU_CERTAINTY_LOST,     /* the results are of an earlier frame, and the way from it is unknown */
  TPU_CERTAINTY_MIXED,    /* lost results have been joined with others, so no one frame fits them */
} TpuCertainty;

/* A plain value, which owns nothing. */
typedef struct {
  TpuFrameShape base;    /* the frame that the results refer to */
  TpuFrameShape frame;   /* the frame as it was last known */
  TpuRect crop;          /* the crop meta that it had then; all zero for none */
  TpuTransform to_frame; /* from the pixels of @base to those of @frame */
  TpuCertainty certainty;
  gboolean guesses_borders; /* the shape has changed, and @to_frame takes borders for granted */
  guint n_tiles;            /* how many pictures with results a mixer has joined; 0 if none has */

  /* These two are in fractions of a frame, and end at @base. */
  TpuTransform since_first; /* starts at the frame that first had results */
  TpuTransform since_last;  /* starts at the frame that last had results added */
} TpuGeometry;

/* What an element has said that it does to the picture. */
typedef struct {
  TpuFrameShape in, out;
  TpuTransform transform; /* from the pixels of @in to those of @out */
  TpuBox picture;         /* the part of @out that shows @in */
  gboolean only_scales;   /* all of @in fills all of @out, the same way up */
  gboolean guesses_borders;
} TpuMove;

TpuFrameShape tpu_frame_shape_from_info (const GstVideoInfo *info);
TpuFrameShape tpu_frame_shape_from_results (const TpuResults *results);

/* Returns: what a scaler does that takes @in to @out */
TpuTransform tpu_frame_shape_scale (const TpuFrameShape *in, const TpuFrameShape *out,
                                    gboolean adds_borders);

/* Reads the arguments of a GstMetaTransformFunction. Returns: FALSE unless they are a scaling, or a
 * matrix that keeps boxes upright */
gboolean tpu_move_parse (TpuMove *move, GQuark type, gconstpointer data);

/* Whether @type is that of GStreamer 1.28's matrix transform. */
gboolean tpu_move_is_matrix (GQuark type);

/* Returns: the geometry of @results that are of @buffer as it is */
TpuGeometry tpu_geometry_make (GstBuffer *buffer, const TpuResults *results);

/* Lowers the certainty of @geometry to @certainty, unless it is worse already. */
void tpu_geometry_doubt (TpuGeometry *geometry, TpuCertainty certainty);

/* Brings @geometry up to @buffer, which is a @frame. That follows what no element announces: a crop
 * meta, and a new size. */
void tpu_geometry_catch_up (TpuGeometry *geometry, GstBuffer *buffer, const TpuFrameShape *frame);

/* Brings @geometry past an element that does @move to the buffer @from. */
void tpu_geometry_follow (TpuGeometry *geometry, GstBuffer *from, const TpuMove *move);

/* Returns: (transfer full): a copy of @results in the pixels of the frame of @geometry, without
 * what lies outside @picture, or outside the frame if that is NULL */
TpuResults *tpu_geometry_place (const TpuGeometry *geometry, const TpuResults *results,
                                const TpuBox *picture);

/* Notes that the results have been replaced by their tpu_geometry_place(). */
void tpu_geometry_rebase (TpuGeometry *geometry);

/* The same, where @results have been joined with other results, which lost ones must not be. */
void tpu_geometry_join (TpuGeometry *geometry, const TpuResults *results);

/* No element moves the results in an event. @geometry is that of the frame before @frameless.
 * Returns: (transfer full) (nullable): them in the pixels of its base; NULL after a mixer, where
 * their tile is unknown */
TpuResults *tpu_geometry_move_frameless (const TpuGeometry *geometry, const TpuResults *frameless);

/* Whether anything in @results depends on where things are in the picture. */
gboolean tpu_results_have_places (const TpuResults *results);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Chooses the regions of each frame of a stream. */

#pragma once

#include "base/tpu-clock.h"
#include "convert/tpu-convert.h"
#include "runtime/tpu-cpu.h"
#include "tpu-region-settings.h"

G_BEGIN_DECLS

/* What is known of a track is dropped once it has been absent for this long. */
#define TPU_TRACK_MEMORY (60 * TPU_SECOND)

typedef struct {
  TpuRect rect;           /* in pixels of the frame */
  guint index;            /* of the object or the zone that it shows */
  guint64 track;          /* of that object, if its result is to be reused */
  TpuAlignment alignment; /* if it has one, that is shown instead of @rect */
  gboolean is_alone;      /* with an alignment: no other object reaches into @rect */
} TpuRegion;

/* The regions of one frame. Immutable and reference-counted. */
typedef struct {
  TpuRegionSettings *settings;
  GArray *regions; /* TpuRegion; it may be empty */
  guint n_dropped; /* for max-regions */
  TpuRect visible;
  gboolean is_due, is_classifier;
  gint64 time; /* it only rises */
  guint epoch; /* it changes when earlier results no longer hold */
} TpuRegionSet;

TpuRegionSet *tpu_region_set_ref (TpuRegionSet *chosen);
void tpu_region_set_unref (TpuRegionSet *chosen);

/* Whether its one region is all that is visible. */
gboolean tpu_region_set_is_whole (const TpuRegionSet *chosen);

/* A frame, and the model that is to see it. */
typedef struct {
  TpuRect area;    /* the part of @image that is the frame */
  TpuRect visible; /* the part of the frame that may be looked at */
  guint64 pts;     /* G_MAXUINT64 if unknown */
  gint64 duration; /* 0 if unknown */
  gboolean is_due; /* if not, no region is chosen */

  const TpuResults *known; /* for regions=objects: what has been found so far */
  const TpuImage *image;   /* for regions=motion; NULL if it cannot be read */

  gfloat input_width, input_height; /* the model's, in pixels of the frame as it lies */
  gboolean is_classifier;           /* its result is for the region as a whole */
} TpuScene;

/* For one thread at a time. */
typedef struct _TpuChooser TpuChooser;

TpuChooser *tpu_chooser_new (void);
void tpu_chooser_free (TpuChooser *chooser);

/* Forgets the frames so far: for a new stream, or a new model. */
void tpu_chooser_reset (TpuChooser *chooser);

/* Returns: (transfer full) */
TpuRegionSet *tpu_chooser_choose (TpuChooser *chooser, TpuRegionSettings *settings,
                                  const TpuScene *scene);

/* Says that @chosen will not be inferred after all, so that the next one makes up for it. */
void tpu_chooser_take_back (TpuChooser *chooser, const TpuRegionSet *chosen);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuRegionSet, tpu_region_set_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuChooser, tpu_chooser_free)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The fields of a tputrack, which its files share. */

#pragma once

#include "shared/gsttpuclasscheck.h"

#include "track/tpu-tracker.h"

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

typedef struct _GstTpuTrack GstTpuTrack;

enum {
  PROP_CLASSES = 1,
  PROP_ZONES,
  PROP_LINES,
  PROP_ANCHOR,
  PROP_MARGIN,
  PROP_THRESHOLD,
  PROP_EVIDENCE,
  PROP_MAX_AGE,
  PROP_ENTER_TIME,
  PROP_LOITER_TIME,
  PROP_STATIONARY_TIME,
  PROP_GROUND,
  PROP_COUNTS,
  N_PROPERTIES,
};

struct _GstTpuTrack {
  GstBaseTransform parent;

  /* Under the object lock. */
  TpuTrackSettings wanted; /* without its pointers */
  gchar *classes, *zones, *lines, *ground;
  gboolean changed[N_PROPERTIES];

  /* Under @lock, so that any thread can set the totals between two frames. */
  GMutex lock;
  TpuTracker *tracker;
  TpuCounter *at_start;  /* the totals that a file which is started again goes back to */
  TpuCounter *at_stream; /* those that a seek back in a file goes back to */
  GArray *counts;        /* TpuCount: the property */
  GArray *presets;       /* (nullable): TpuCount, whose names no frame has confirmed yet */
  GError *preset_error;  /* (nullable): not posted yet */

  /* The streaming thread. */
  GstVideoInfo info;
  TpuClassFilter *filter;
  TpuZones *parsed_zones, *parsed_lines;
  TpuGround *parsed_ground; /* (nullable) */
  gboolean checked_source, is_live, is_file;
  gboolean has_sought;   /* in a file, since the last frame */
  GstClockTime last_pts; /* of that frame */
  /* At most one of these waits, since it may prove to be the last and must then end the tracks. */
  GstBuffer *held;       /* (nullable): the latest frame of a file */
  TpuResults *frameless; /* (nullable): the latest results that came without a frame */
  GstTpuClassCheck class_check;
  gboolean checked_places, warned_of_limit;
};

G_END_DECLS

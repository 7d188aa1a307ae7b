/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The way that one track takes: the zones that it visits, the lines that it crosses, and how it
 * moves. All of a track's events are made here, and only from sightings. */

#pragma once

#include "tpu-counter.h"
#include "tpu-course.h"
#include "tpu-stillness.h"

G_BEGIN_DECLS

/* Times are nanoseconds. */
typedef struct {
  TpuBoxPoint anchor;
  gfloat margin;           /* around zones and lines, in sizes of the object */
  gint64 enter_time;       /* in a zone, before it has entered */
  gint64 loiter_time;      /* in a zone, before it loiters; 0 is never */
  gint64 stationary_time;  /* in one place, before it is stationary */
  const TpuGround *ground; /* (nullable) */
} TpuPathSettings;

#define TPU_PATH_DEFAULTS                                                                          \
  {                                                                                                \
    .margin = 0.15f, .loiter_time = G_GINT64_CONSTANT (60000000000),                               \
    .stationary_time = G_GINT64_CONSTANT (3000000000)                                              \
  }

/* Starts zeroed. */
typedef struct {
  TpuCourse course;
  TpuPoint counted; /* where it was when zones and lines last heard of it */
  gint64 counted_time;
  gboolean has_appeared, has_counted;

  GArray *visits;   /* (owned) (nullable): the zones that it is in, or about to enter */
  GArray *passages; /* (owned) (nullable): the lines that it is on */
  GArray *dwells;   /* (owned) (nullable): as TpuObject.dwells */
  TpuSpeedometer speedometer;
  TpuStillness stillness;
  TpuMovement movement;
} TpuPath;

/* A track as it was last seen, and what it counts in. All pointers are borrowed. */
typedef struct {
  const TpuPathSettings *settings;
  TpuCounter *counter;
  GArray *events;      /* TpuTrackEvent: where its events go */
  guint width, height; /* of the frame */

  guint64 track; /* 0 until it has an id, and until then it makes no events */
  const TpuObject *object;
  gint64 time, born;
} TpuMoment;

/* The track has been seen. To leave a zone or to cross a line it must get past the margin, so that
 * a box that trembles on the edge is not counted again and again. */
void tpu_path_see (TpuPath *path, const TpuMoment *moment);

/* The track, which has an id, has ended, and so leaves its zones. The ground is not used. */
void tpu_path_finish (TpuPath *path, const TpuMoment *moment);

/* Adds the track to the `inside` of each zone that it has entered. */
void tpu_path_count_inside (const TpuPath *path, TpuCounter *counter, const TpuClass *what);

/* Sets the movement and the dwells of @object, whose track is @age old. */
void tpu_path_describe (const TpuPath *path, gint64 age, TpuObject *object);

/* Follows the frame to another size. */
void tpu_path_scale (TpuPath *path, gfloat scale_x, gfloat scale_y);

void tpu_path_clear (TpuPath *path);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Frames for a tracker, built object by object. A frame is 1000 pixels square. */

#pragma once

#include "support/tpu-test.h"
#include "track/tpu-tracker.h"

#define STEP (40 * GST_MSECOND)

typedef struct {
  TpuTracker *tracker;
  TpuTrackSettings settings;
  TpuResults *next, *last; /* the frame being built, and the one that was tracked */
  guint64 pts, step;
  GString *events; /* all so far: "appear 1, cross 1 gate in 1, " */
} Scene;

/* @zones and @lines may be NULL. */
Scene *scene_new (const gchar *zones, const gchar *lines);
void scene_free (Scene *scene);

/* Adds a person of the model "m", 40 wide and 100 high, around @x, @y. Returns: (transfer none) */
TpuObject *scene_add (Scene *scene, gfloat x, gfloat y, gfloat score);

/* Lists an inference. A late one saw the frame @age steps ago. */
void scene_infer (Scene *scene, const gchar *model, TpuStatus status, guint age);

/* Tracks the frame, with an inference of "m" that has @status. Returns: how many objects it has */
guint scene_run (Scene *scene, TpuStatus status);

/* A frame with one sure person. Returns: their track */
guint64 scene_see (Scene *scene, gfloat x, gfloat y);

/* Returns: (transfer none): an object of the last frame, which must have it */
const TpuObject *scene_get (const Scene *scene, guint index);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Scene, scene_free)

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A back end that tests steer: each run waits until it is let through, so order and overlap are
 * checked on events, not on time.
 *
 * Its devices are "cpu", "mock:0" and "mock:1". A model is the text "MOCK" and then any words;
 * "batch" gives it a free batch dimension and "four" a fixed one. Its input is "image", uint8
 * [1,8,8,3], whose first byte is the element's tag. Its output "scores", float32 [1,3], is the
 * first pixel over 255, and with the word "echo" a second output "echo", uint8 [1,1], is the tag.
 * The word "boxes" instead makes it a detector, whose three objects have those scores. The
 * option "gain" multiplies the scores, and "drift" is added to the gain after each run. With the
 * word "chatty" each load prints a line, as some libraries do. With "middle" the scores are
 * those of the pixel in the middle, and with "broken" the model does not load.
 *
 * The word "spot" makes it the detector of tpu-mock-spot.h, whose input has a free size and whose
 * one output is "rows".
 *
 * Its twin is a second back end for the same models, of a higher rank. The twin's devices are
 * "twin:cpu", which shares the CPU, "twin:gpu" and "mock:1". With the word "differs" the twin alone
 * gives the model an "echo". */

#pragma once

#include "runtime/tpu-backend.h"

#define MOCK_SIDE 8

typedef struct {
  guint8 tags[8];
  guint batch;
  const gchar *backend, *device;
  gconstpointer input;
  gboolean wants_scores;
  gint nice;
  guint threads;
} MockRun;

typedef struct {
  guint loads, unloads;
  guint loading; /* at this moment */
  guint with_sibling;
  gint load_nice;    /* of the last load */
  guint side_files;  /* how many the last load was given */
  gchar options[64]; /* the last load's option "colour" */
} MockCounts;

/* Makes the runtime find this back end. Call it before anything is loaded. */
void mock_install (void);

/* The same, for the mock and its twin. Without @has_library the twin loads, but cannot run. */
void mock_install_twin (gboolean has_library);

/* For the twin's module. */
const TpuBackend *mock_get_twin (const TpuHost *given);

/* Forgets the runs so far. From now on each run waits for mock_allow(). */
void mock_hold (void);

/* Lets runs through whose first tag is @tag; with @fail, to an error. */
void mock_allow (guint8 tag, gboolean fail);
void mock_allow_all (void);

/* Blocks until run @index, counted from 0, has started. The first 1000 are counted. */
MockRun mock_wait_for_run (guint index);
guint mock_count_runs (void);

/* While set, loads after the first @free_loads wait. */
void mock_hold_loads (gboolean hold, guint free_loads);
void mock_wait_for_loading (guint count);
MockCounts mock_get_counts (void);

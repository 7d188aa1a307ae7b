/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Puts lines through all that applications, sources and sinks can do to them: changes of state and
 * of properties, swaps of the model that work or fail, seeks, and sinks that block or refuse. A
 * deadlock shows as a test that runs out of time. */

#pragma once

#include "tpu-test-chance.h"
#include "tpu-test-line.h"

#define MOST_LINES 32

typedef struct _Stress Stress;

struct _Stress {
  guint n_lines, n_kinds;     /* the kinds take turns */
  const Property *properties; /* with the `model` of each tpuinfer */
  /* Returns: (transfer full): a line in NULL */
  Line *(*make_line) (guint kind);
  /* Optional. Follows every hundredth step. */
  void (*interlude) (Stress *stress);

  Line *lines[MOST_LINES];
  gboolean is_hung; /* the mock ends no run, so no step may wait for one */
};

/* Sets frames going in line @index and in some others, and acts on the first while they do. */
void stress_take_step (Stress *stress, guint index);

/* Makes the lines, takes @usual_steps unless TEST_STRESS_STEPS is set, and ends and frees the
 * lines. Every model must then have been unloaded. */
void stress_run (Stress *stress, guint usual_steps);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The seeded choices of the stress suites. The variables TEST_STRESS_SEED and TEST_STRESS_STEPS ask
 * for other runs, and longer ones. Only the test's own thread may choose. */

#pragma once

#include <gst/gst.h>

#define PICK(choices) (choices)[roll (G_N_ELEMENTS (choices))]

/* The property's default will not do. */
#define NEEDED (1 << 16)

/* A table of these ends with one that is all zeros. */
typedef struct {
  const gchar *element, *name;
  const gchar *values; /* with '|' between */
  guint flags;         /* NEEDED, and a bit for each kind of stream whose promise it would break */
} Property;

/* Returns: the number in the environment's @variable, or else @usual */
guint64 get_setting (const gchar *variable, guint64 usual);

/* Returns: a number below @range */
guint roll (guint range);

/* Returns: (transfer full): a seeded generator for another thread */
GRand *dice_new (void);

/* Returns: (transfer none): the element of @pipeline with @name */
GstElement *get_element (GstElement *pipeline, const gchar *name);

/* These give random values to the elements of @pipeline, which is a stream of @kind. The first sets
 * what is needed and half of the rest. The second sets one property, which has @name (nullable). */
void choose_properties (GstElement *pipeline, guint kind, const Property *table);
void change_property (GstElement *pipeline, guint kind, const Property *table, const gchar *name);

/* Writes a model of the mock's into the current folder, which becomes the test's own, so that a
 * table can name it. @description (nullable) has the groups after the first. */
void write_model (const gchar *name, const gchar *words, const gchar *description);

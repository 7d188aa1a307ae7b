/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How a benchmark in C reports to scripts/bench. bench_report.py explains the fields. */

#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

typedef struct {
  const gchar *figure, *contender, *unit;
  const gdouble *samples; /* one for each round; none if the contender is absent */
  guint n_samples;
  gdouble at_most, at_least; /* 0 for no target */
  const gchar *note;         /* (nullable) */
  gboolean must_be_zero;     /* a target of at most 0 */
} TpuBenchRow;

static inline void
tpu_bench_report (const TpuBenchRow *row)
{
  g_autoptr (JsonObject) line = json_object_new ();
  g_autoptr (JsonNode) root = json_node_init_object (json_node_alloc (), line);
  JsonArray *samples = json_array_new ();
  g_autofree gchar *text = NULL;

  for (guint i = 0; i < row->n_samples; i++)
    json_array_add_double_element (samples, row->samples[i]);
  json_object_set_string_member (line, "figure", row->figure);
  json_object_set_string_member (line, "contender", row->contender);
  json_object_set_string_member (line, "unit", row->unit);
  json_object_set_array_member (line, "samples", samples);
  if (row->at_most != 0 || row->must_be_zero)
    json_object_set_double_member (line, "at_most", row->at_most);
  if (row->at_least != 0)
    json_object_set_double_member (line, "at_least", row->at_least);
  if (row->note)
    json_object_set_string_member (line, "note", row->note);
  text = json_to_string (root, FALSE);
  puts (text);
  fflush (stdout);
}

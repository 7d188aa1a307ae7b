/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-metrics.h"

typedef struct {
  const gchar *name, *help;
  const gchar *place; /* (nullable): "zone" or "line", for a metric of each of those */
  const gchar *group; /* (nullable): the member of a camera that has the fields */
  const gchar *label; /* (nullable): tells the fields apart, where there are several */
  const gchar *fields[8];
  gdouble unit; /* of the fields, in the metric's; 0 for the same */
} Metric;

static const Metric metrics[] = {
  { "camera_online", "Whether frames arrive.", .fields = { "online" } },
  { "camera_frames_per_second", "The camera's frame rate.", .group = "source",
    .fields = { "rate" } },
  { "camera_reconnections_total", "How often the camera has come back.", .group = "source",
    .fields = { "reconnections" } },
  { "frames_total", "Frames, by what the first model did with them.", .group = "inference",
    .label = "status",
    .fields = { "done", "late", "failed", "skipped-interval", "skipped-overload", "skipped-still",
                "skipped-empty", "skipped-flush" } },
  { "lag_p95_seconds", "From a frame's capture to its result, for 95 in 100.", .group = "inference",
    .fields = { "lag-p95" }, .unit = 1e-9 },
  { "cpu_seconds_total", "Time spent on the camera.", .group = "cpu_seconds", .label = "part",
    .fields = { "decoding", "model", "rest" } },
  { "line_crossings_total", "Objects that have crossed a line.", .place = "line",
    .label = "direction", .fields = { "in", "out" } },
  { "zone_passages_total", "Objects that have entered or left a zone.", .place = "zone",
    .label = "direction", .fields = { "in", "out" } },
  { "zone_objects", "Objects that are in a zone.", .place = "zone", .fields = { "inside" } },
};

static void
append_label (GString *text, const gchar *name, const gchar *value)
{
  g_autoptr (GString) escaped = g_string_new (value);

  g_string_replace (escaped, "\\", "\\\\", 0);
  g_string_replace (escaped, "\"", "\\\"", 0);
  g_string_replace (escaped, "\n", "\\n", 0);
  g_string_append_printf (text, "%s=\"%s\",", name, escaped->str);
}

static void
append_samples (GString *text, const Metric *metric, JsonObject *camera, JsonObject *values)
{
  for (guint i = 0; i < G_N_ELEMENTS (metric->fields) && metric->fields[i]; i++) {
    JsonNode *value = json_object_get_member (values, metric->fields[i]);
    gchar number[G_ASCII_DTOSTR_BUF_SIZE];

    if (!value || !JSON_NODE_HOLDS_VALUE (value))
      continue;
    g_string_append_printf (text, "gst_tpu_%s{", metric->name);
    append_label (text, "camera", json_object_get_string_member (camera, "name"));
    if (metric->place)
      append_label (text, metric->place, json_object_get_string_member (values, metric->place));
    if (metric->label)
      append_label (text, metric->label, metric->fields[i]);
    g_ascii_formatd (number, sizeof number, "%.15g",
                     json_node_get_double (value) * (metric->unit > 0 ? metric->unit : 1));
    g_string_append_printf (g_string_truncate (text, text->len - 1), "} %s\n", number);
  }
}

gchar *
site_format_metrics (JsonArray *cameras)
{
  GString *text = g_string_new (NULL);

  for (const Metric *metric = metrics; metric < metrics + G_N_ELEMENTS (metrics); metric++) {
    g_string_append_printf (text, "# HELP gst_tpu_%s %s\n# TYPE gst_tpu_%s %s\n", metric->name,
                            metric->help, metric->name,
                            g_str_has_suffix (metric->name, "_total") ? "counter" : "gauge");
    for (guint c = 0; c < json_array_get_length (cameras); c++) {
      JsonObject *camera = json_array_get_object_element (cameras, c);
      JsonArray *counts = json_object_get_array_member (camera, "counts");

      if (!metric->place)
        append_samples (text, metric, camera,
                        metric->group ? json_object_get_object_member (camera, metric->group)
                                      : camera);
      for (guint i = 0; metric->place && i < json_array_get_length (counts); i++)
        if (json_object_has_member (json_array_get_object_element (counts, i), metric->place))
          append_samples (text, metric, camera, json_array_get_object_element (counts, i));
    }
  }
  return g_string_free (text, FALSE);
}

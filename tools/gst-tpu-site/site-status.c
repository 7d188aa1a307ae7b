/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-status.h"

#include <gst/tpu/tpu.h>
#include <math.h>

/* A warning is shown for this long. */
#define WARNING_TIME (5 * G_TIME_SPAN_MINUTE)

static JsonNode *describe_value (const GValue *value);

static JsonObject *
describe_structure (const GstStructure *structure)
{
  JsonObject *object = json_object_new ();

  for (gint i = 0; i < gst_structure_n_fields (structure); i++) {
    const gchar *name = gst_structure_nth_field_name (structure, i);

    json_object_set_member (object, name,
                            describe_value (gst_structure_get_value (structure, name)));
  }
  return object;
}

static JsonNode *
describe_value (const GValue *value)
{
  JsonNode *node = json_node_alloc ();
  g_auto (GValue) plain = G_VALUE_INIT;

  if (GST_VALUE_HOLDS_STRUCTURE (value)) {
    g_autoptr (JsonObject) object = describe_structure (gst_value_get_structure (value));

    return json_node_init_object (node, object);
  }
  if (GST_VALUE_HOLDS_ARRAY (value)) {
    g_autoptr (JsonArray) array = json_array_new ();

    for (guint i = 0; i < gst_value_array_get_size (value); i++)
      json_array_add_element (array, describe_value (gst_value_array_get_value (value, i)));
    return json_node_init_array (node, array);
  }
  if (G_VALUE_HOLDS_BOOLEAN (value))
    return json_node_init_boolean (node, g_value_get_boolean (value));
  if (G_VALUE_HOLDS_STRING (value) && g_value_get_string (value))
    return json_node_init_string (node, g_value_get_string (value));
  if (G_VALUE_HOLDS_DOUBLE (value) && isfinite (g_value_get_double (value)))
    return json_node_init_double (node, g_value_get_double (value));
  if (!G_VALUE_HOLDS_DOUBLE (value) &&
      g_value_transform (value, g_value_init (&plain, G_TYPE_INT64)))
    return json_node_init_int (node, g_value_get_int64 (&plain));
  return json_node_init_null (node);
}

static JsonNode *
describe_property (GstElement *element, const gchar *name)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_object_get_property (G_OBJECT (element), name, &value);
  return describe_value (&value);
}

static void
copy_name (JsonArray *list, guint index, JsonNode *count, gpointer member)
{
  json_object_set_member (json_node_get_object (count), member,
                          json_object_dup_member (json_node_get_object (count), "name"));
}

/* As in a frame's results: one list, in which each item has a `zone` or a `line`, and each of its
 * classes a `label`. */
static JsonArray *
describe_counts (SiteCamera *camera)
{
  static const gchar *const lists[] = { "zones", "lines" }, *const kinds[] = { "zone", "line" };
  g_autoptr (GstStructure) totals = site_totals_get_present (camera->totals);
  g_autoptr (JsonObject) counts = describe_structure (totals);
  JsonArray *all = json_array_new ();

  for (guint k = 0; k < G_N_ELEMENTS (kinds); k++) {
    JsonArray *list = json_object_get_array_member (counts, lists[k]);

    json_array_foreach_element (list, copy_name, (gpointer) kinds[k]);
    for (guint i = 0; i < json_array_get_length (list); i++) {
      JsonObject *count = json_array_get_object_element (list, i);

      if (json_object_has_member (count, "classes"))
        json_array_foreach_element (json_object_get_array_member (count, "classes"), copy_name,
                                    (gpointer) "label");
      json_array_add_object_element (all, json_object_ref (count));
    }
  }
  return all;
}

static void
describe_picture (SiteCamera *camera, JsonObject *object)
{
  gint width, height;

  if (!site_camera_get_size (camera, &width, &height))
    return;
  json_object_set_int_member (object, "width", width);
  json_object_set_int_member (object, "height", height);
  for (SiteAreas i = 0; i < SITE_N_AREAS; i++) {
    g_autofree gchar *text = site_camera_get_areas (camera, i);
    g_autoptr (GVariant) areas = gst_tpu_parse_areas (text, i == SITE_LINES, width, height, NULL);

    if (areas)
      json_object_set_member (object, site_area_names[i], json_gvariant_serialize (areas));
  }
}

static JsonObject *
describe_camera (SiteCamera *camera)
{
  JsonObject *object = json_object_new (), *costs = json_object_new ();

  json_object_set_string_member (object, "name", camera->config->name);
  json_object_set_boolean_member (object, "online", site_camera_is_online (camera));
  if (camera->retry)
    json_object_set_string_member (object, "error", camera->fault);
  if (camera->warning && g_get_monotonic_time () - camera->warned_at < WARNING_TIME)
    json_object_set_string_member (object, "warning", camera->warning);
  json_object_set_array_member (object, "counts", describe_counts (camera));
  json_object_set_member (object, "source", describe_property (camera->source, "stats"));
  json_object_set_member (object, "inference", describe_property (camera->infer, "stats"));
  for (guint i = 0; i < SITE_N_COSTS; i++)
    json_object_set_double_member (costs, site_cost_names[i],
                                   (gdouble) camera->meter.costs[i] / GST_SECOND);
  json_object_set_object_member (object, "cpu_seconds", costs);
  describe_picture (camera, object);
  return object;
}

JsonNode *
site_describe_cameras (Site *site)
{
  g_autoptr (JsonArray) list = json_array_new ();
  g_autoptr (GPtrArray) meters = g_ptr_array_new ();

  for (guint i = 0; i < site->cameras->len; i++)
    g_ptr_array_add (meters, &((SiteCamera *) site->cameras->pdata[i])->meter);
  site_meters_settle (meters, &site->cpu_time);
  for (guint i = 0; i < site->cameras->len; i++)
    json_array_add_object_element (list, describe_camera (site->cameras->pdata[i]));
  return json_node_init_array (json_node_alloc (), list);
}

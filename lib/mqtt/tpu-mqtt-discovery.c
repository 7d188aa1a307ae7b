/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-discovery.h"

#include "base/tpu-json-writer.h"

#include <string.h>

struct _TpuMqttDiscovery {
  gchar *id, *topic, *camera, *availability, *state, *picture;
  GHashTable *removals; /* the platform of each component's id */
  GString *json;        /* while a message is written */
};

#define IN_PICTURE (1 << TPU_MQTT_ROW_ALL | 1 << TPU_MQTT_ROW_CLASS)
#define ZONE (1 << TPU_MQTT_ROW_ZONE)
#define LINE (1 << TPU_MQTT_ROW_LINE)

/* A topic may be cleared before its entities are removed, and an empty message has no value_json.
 */
#define TEMPLATE(value) "{{ (" value ") if value else None }}"

/* The entities that each kind of row has. */
static const struct {
  guint kinds;
  const gchar *word, *platform, *template, *key, *value;
} entities[] = {
  { IN_PICTURE | ZONE, "occupancy", "binary_sensor",
    TEMPLATE ("'ON' if value_json.inside else 'OFF'"), "device_class", "occupancy" },
  { IN_PICTURE | ZONE, "count", "sensor", TEMPLATE ("value_json.inside"), "state_class",
    "measurement" },
  { ZONE, "entries", "sensor", TEMPLATE ("value_json['in']"), "state_class", "total_increasing" },
  { LINE, "in", "sensor", TEMPLATE ("value_json['in']"), "state_class", "total_increasing" },
  { LINE, "out", "sensor", TEMPLATE ("value_json.out"), "state_class", "total_increasing" },
};

/* An id holds only ASCII letters, digits, _ and -. Here - parts the names and _ starts the number
 * of any other byte, so that different names never make the same id. */
static void
append_to_id (GString *id, const gchar *name)
{
  if (!name)
    return;
  g_string_append_c (id, '-');
  for (; *name; name++) {
    if (g_ascii_isalnum (*name))
      g_string_append_c (id, *name);
    else
      g_string_append_printf (id, "_%02x", (guchar) *name);
  }
}

static gchar *
make_component_id (const TpuMqttRow *row, guint entity)
{
  GString *id = g_string_new_len (row->path, (gssize) strcspn (row->path, "/"));

  append_to_id (id, row->place);
  append_to_id (id, row->label);
  append_to_id (id, entities[entity].word);
  return g_string_free (id, FALSE);
}

TpuMqttDiscovery *
tpu_mqtt_discovery_new (const gchar *topic, const gchar *camera, const gchar *availability,
                        const gchar *state, const gchar *picture)
{
  TpuMqttDiscovery *self = g_new0 (TpuMqttDiscovery, 1);
  GString *id = g_string_new ("gsttpu");

  append_to_id (id, topic);
  append_to_id (id, camera);
  self->id = g_string_free (id, FALSE);
  self->topic = g_strconcat ("homeassistant/device/", self->id, "/config", NULL);
  self->camera = g_strdup (camera);
  self->availability = g_strdup (availability);
  self->state = g_strdup (state);
  self->picture = g_strdup (picture);
  self->removals = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return self;
}

void
tpu_mqtt_discovery_free (TpuMqttDiscovery *discovery)
{
  g_free (discovery->id);
  g_free (discovery->topic);
  g_free (discovery->camera);
  g_free (discovery->availability);
  g_free (discovery->state);
  g_free (discovery->picture);
  g_hash_table_unref (discovery->removals);
  g_free (discovery);
}

const gchar *
tpu_mqtt_discovery_get_topic (const TpuMqttDiscovery *discovery)
{
  return discovery->topic;
}

void
tpu_mqtt_discovery_remove (TpuMqttDiscovery *discovery, const TpuMqttRow *row)
{
  for (guint i = 0; i < G_N_ELEMENTS (entities); i++) {
    if (entities[i].kinds & 1U << row->kind)
      g_hash_table_insert (discovery->removals, make_component_id (row, i),
                           (gpointer) entities[i].platform);
  }
}

gboolean
tpu_mqtt_discovery_has_removals (const TpuMqttDiscovery *discovery)
{
  return g_hash_table_size (discovery->removals) > 0;
}

void
tpu_mqtt_discovery_forget_removals (TpuMqttDiscovery *discovery)
{
  g_hash_table_remove_all (discovery->removals);
}

static void
begin_component (TpuMqttDiscovery *self, const gchar *id, const gchar *platform, const gchar *name)
{
  g_autofree gchar *unique_id = g_strconcat (self->id, "-", id, NULL);

  g_hash_table_remove (self->removals, id);
  tpu_json_begin_object (self->json, id);
  tpu_json_add_text (self->json, "platform", platform);
  tpu_json_add_text (self->json, "unique_id", unique_id);
  tpu_json_add_text (self->json, "name", name);
}

static void
write_row (const TpuMqttRow *row, gpointer user_data)
{
  TpuMqttDiscovery *self = user_data;
  g_autofree gchar *topic = g_strconcat (self->state, row->path, NULL);
  g_autofree gchar *subject = row->place ? g_strjoin (" ", row->place, row->label, NULL)
                                         : g_strdup (row->label ? row->label : "All");

  for (guint i = 0; i < G_N_ELEMENTS (entities); i++) {
    g_autofree gchar *id = NULL, *name = NULL;

    if (!(entities[i].kinds & 1U << row->kind))
      continue;
    id = make_component_id (row, i);
    name = g_strjoin (" ", subject, entities[i].word, NULL);
    begin_component (self, id, entities[i].platform, name);
    tpu_json_add_text (self->json, "state_topic", topic);
    tpu_json_add_text (self->json, "value_template", entities[i].template);
    tpu_json_add_text (self->json, entities[i].key, entities[i].value);
    tpu_json_end_object (self->json);
  }
}

static void
write_removal (gpointer id, gpointer platform, gpointer json)
{
  tpu_json_begin_object (json, id);
  tpu_json_add_text (json, "platform", platform);
  tpu_json_end_object (json);
}

GBytes *
tpu_mqtt_discovery_write (TpuMqttDiscovery *discovery, const TpuMqttTally *tally,
                          gboolean has_picture)
{
  GString *json = discovery->json = g_string_new (NULL);

  tpu_json_begin_object (json, NULL);
  tpu_json_begin_object (json, "device");
  tpu_json_begin_list (json, "identifiers");
  tpu_json_add_text (json, NULL, discovery->id);
  tpu_json_end_list (json);
  tpu_json_add_text (json, "name", discovery->camera);
  tpu_json_add_text (json, "model", "gst-tpu camera");
  tpu_json_end_object (json);
  tpu_json_begin_object (json, "origin");
  tpu_json_add_text (json, "name", "gst-tpu");
  tpu_json_end_object (json);
  tpu_json_add_text (json, "availability_topic", discovery->availability);

  tpu_json_begin_object (json, "components");
  tpu_mqtt_tally_foreach (tally, write_row, discovery);
  if (has_picture) {
    begin_component (discovery, "picture", "image", "Last picture");
    tpu_json_add_text (json, "image_topic", discovery->picture);
    tpu_json_add_text (json, "content_type", "image/jpeg");
    tpu_json_end_object (json);
  }
  g_hash_table_foreach (discovery->removals, write_removal, json);
  tpu_json_end_object (json);
  tpu_json_end_object (json);
  return g_string_free_to_bytes (g_steal_pointer (&discovery->json));
}

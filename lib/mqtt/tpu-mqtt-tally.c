/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-mqtt-tally.h"

#include "base/tpu-json-reader.h"
#include "base/tpu-json-writer.h"
#include "tpu-mqtt-target.h"

#include <string.h>

/* Applications can make up labels without end, and a broker keeps each topic for ever. */
#define MAX_LABELLED_ROWS 1024
#define MAX_LABEL_SIZE 256
/* A model misses an object now and then, which must not switch a light off and on. */
#define HOLD_NS G_GUINT64_CONSTANT (1000000000)

static const gchar *const kind_names[] = { "all", "class", "zone", "line", NULL };

struct _TpuMqttTally {
  GPtrArray *rows; /* sorted */
  guint n_labelled;
};

static void
row_free (gpointer data)
{
  TpuMqttRow *row = data;

  g_free ((gchar *) row->place);
  g_free ((gchar *) row->label);
  g_free (row->path);
  g_free (row);
}

static gchar *
make_path (TpuMqttRowKind kind, const gchar *place, const gchar *label)
{
  g_autofree gchar *first = place ? tpu_mqtt_escape_level (place) : NULL;
  g_autofree gchar *second = label ? tpu_mqtt_escape_level (label) : NULL;

  return g_strjoin ("/", kind_names[kind], first ? first : second, first ? second : NULL, NULL);
}

/* Returns: (transfer none) (nullable): the row, which is made unless that is past a limit */
static TpuMqttRow *
get_row (TpuMqttTally *self, TpuMqttRowKind kind, const gchar *place, const gchar *label)
{
  guint low = 0, high = self->rows->len;
  TpuMqttRow *row;

  while (low < high) {
    guint middle = (low + high) / 2;
    gint order;

    row = self->rows->pdata[middle];
    if ((order = (gint) kind - (gint) row->kind) == 0 &&
        (order = g_strcmp0 (place, row->place)) == 0 &&
        (order = g_strcmp0 (label, row->label)) == 0)
      return row;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  if (label && (self->n_labelled >= MAX_LABELLED_ROWS || strlen (label) > MAX_LABEL_SIZE))
    return NULL;
  row = g_new (TpuMqttRow, 1);
  *row = (TpuMqttRow){ .place = g_strdup (place),
                       .label = g_strdup (label),
                       .path = make_path (kind, place, label),
                       .kind = kind,
                       .is_new = TRUE };
  self->n_labelled += label != NULL;
  g_ptr_array_insert (self->rows, (gint) low, row);
  return row;
}

TpuMqttTally *
tpu_mqtt_tally_new (void)
{
  TpuMqttTally *self = g_new0 (TpuMqttTally, 1);

  self->rows = g_ptr_array_new_with_free_func (row_free);
  get_row (self, TPU_MQTT_ROW_ALL, NULL, NULL);
  return self;
}

void
tpu_mqtt_tally_free (TpuMqttTally *tally)
{
  g_ptr_array_unref (tally->rows);
  g_free (tally);
}

static void
set_numbers (TpuMqttRow *row, TpuMqttNumbers numbers)
{
  row->is_changed |= memcmp (&row->numbers, &numbers, sizeof numbers) != 0;
  row->numbers = numbers;
}

static void
list_count (TpuMqttTally *self, const TpuCount *place, const TpuCount *count)
{
  TpuMqttRow *row = get_row (self, place->is_line ? TPU_MQTT_ROW_LINE : TPU_MQTT_ROW_ZONE,
                             place->name, count == place ? NULL : count->name);

  if (!row)
    return;
  row->is_listed = TRUE;
  row->next = (TpuMqttNumbers){ count->in, count->out, count->inside, count->stationary };
}

static void
count_object (TpuMqttRow *row, const TpuObject *object)
{
  if (!row)
    return;
  row->next.inside++;
  row->next.stationary += object->track && object->movement.is_stationary;
}

/* Returns: whether @results tell what is in the picture, which those of a skipped frame do not */
static gboolean
list_objects (TpuMqttTally *self, const TpuResults *results)
{
  gboolean is_known = results->objects->len > 0 || results->inferences->len == 0;

  for (guint i = 0; i < results->inferences->len; i++) {
    TpuStatus status = g_array_index (results->inferences, TpuInference, i).status;

    is_known |= status == TPU_STATUS_DONE || status == TPU_STATUS_LATE;
  }
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    const gchar *label = object->what.label;
    gchar number[16];

    /* After a tracker, an object without a track is one that it doubts or is not to count. */
    if (object->is_surplus || (results->last_track && !object->track))
      continue;
    if (!label) {
      g_snprintf (number, sizeof number, "%d", object->what.index);
      label = number;
    }
    count_object (get_row (self, TPU_MQTT_ROW_CLASS, NULL, label), object);
    if (!object->has_parent)
      count_object (get_row (self, TPU_MQTT_ROW_ALL, NULL, NULL), object);
  }
  return is_known;
}

void
tpu_mqtt_tally_update (TpuMqttTally *tally, const TpuResults *results, guint64 time,
                       gboolean is_frameless)
{
  gboolean knows_objects = !is_frameless && list_objects (tally, results);
  const TpuMqttRow *place = NULL;

  for (guint i = 0; i < results->counts->len; i++) {
    const TpuCount *count = &g_array_index (results->counts, TpuCount, i);

    list_count (tally, count, count);
    for (guint j = 0; count->classes && j < count->classes->len; j++)
      list_count (tally, count, &g_array_index (count->classes, TpuCount, j));
  }

  for (guint i = 0; i < tally->rows->len; i++) {
    TpuMqttRow *row = tally->rows->pdata[i];

    if (row->place) {
      /* The row of a zone or a line comes before those of its classes. */
      if (!row->label)
        place = row->is_listed ? row : NULL;
      if (place && place->kind == row->kind && g_str_equal (place->place, row->place))
        set_numbers (row, row->next);
      else
        row->is_gone = !is_frameless;
    } else if (knows_objects &&
               (row->next.inside >= row->numbers.inside || time - row->full_at >= HOLD_NS)) {
      set_numbers (row, row->next);
      row->full_at = time;
    }
    row->is_listed = FALSE;
    row->next = (TpuMqttNumbers){ 0 };
  }
}

void
tpu_mqtt_tally_empty (TpuMqttTally *tally)
{
  for (guint i = 0; i < tally->rows->len; i++) {
    TpuMqttRow *row = tally->rows->pdata[i];

    set_numbers (row, (TpuMqttNumbers){ .in = row->numbers.in, .out = row->numbers.out });
  }
}

void
tpu_mqtt_tally_adopt (TpuMqttTally *tally, const gchar *path, GBytes *payload)
{
  g_auto (GStrv) levels = g_strsplit (path, "/", 3);
  g_autofree gchar *first = NULL, *second = NULL, *proper = NULL;
  g_autoptr (JsonNode) numbers = NULL;
  TpuMqttRowKind kind = TPU_MQTT_ROW_CLASS;
  const gchar *place, *label;
  TpuMqttRow *row;

  if (g_strv_length (levels) < 2 || !(first = g_uri_unescape_string (levels[1], NULL)))
    return;
  while (kind < TPU_MQTT_ROW_LINE && !g_str_equal (kind_names[kind], levels[0]))
    kind++;
  second = g_uri_unescape_string (levels[2], NULL);
  place = kind == TPU_MQTT_ROW_CLASS ? NULL : first;
  label = kind == TPU_MQTT_ROW_CLASS ? first : second;
  proper = make_path (kind, place, label);
  if (!g_str_equal (path, proper) || !(row = get_row (tally, kind, place, label)) || !row->is_new)
    return;
  numbers = tpu_tree_from_json_bytes (g_bytes_get_data (payload, NULL), g_bytes_get_size (payload));
  row->numbers.in = tpu_tree_integer (tpu_tree_get (numbers, "in"), 0);
  row->numbers.out = tpu_tree_integer (tpu_tree_get (numbers, "out"), 0);
}

void
tpu_mqtt_tally_report (TpuMqttTally *tally, TpuMqttRowFunc func, gpointer user_data)
{
  for (guint i = 0; i < tally->rows->len;) {
    TpuMqttRow *row = tally->rows->pdata[i];

    if (row->is_new || row->is_changed || row->is_gone)
      func (row, user_data);
    row->is_new = row->is_changed = FALSE;
    if (row->is_gone) {
      tally->n_labelled -= row->label != NULL;
      g_ptr_array_remove_index (tally->rows, i);
    } else {
      i++;
    }
  }
}

void
tpu_mqtt_tally_foreach (const TpuMqttTally *tally, TpuMqttRowFunc func, gpointer user_data)
{
  for (guint i = 0; i < tally->rows->len; i++)
    func (tally->rows->pdata[i], user_data);
}

GBytes *
tpu_mqtt_row_to_json (const TpuMqttRow *row)
{
  GString *json = g_string_new (NULL);

  tpu_json_begin_object (json, NULL);
  if (row->place) {
    tpu_json_add_unsigned (json, "in", row->numbers.in);
    tpu_json_add_unsigned (json, "out", row->numbers.out);
  }
  if (row->kind != TPU_MQTT_ROW_LINE) {
    tpu_json_add_unsigned (json, "inside", row->numbers.inside);
    tpu_json_add_unsigned (json, "moving", row->numbers.inside - row->numbers.stationary);
    tpu_json_add_unsigned (json, "stationary", row->numbers.stationary);
  }
  tpu_json_end_object (json);
  return g_string_free_to_bytes (json);
}

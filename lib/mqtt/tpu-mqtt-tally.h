/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The numbers that a camera keeps at the broker, with one row for each topic. */

#pragma once

#include "result/tpu-results.h"

G_BEGIN_DECLS

typedef enum {
  TPU_MQTT_ROW_ALL,   /* every object in the picture */
  TPU_MQTT_ROW_CLASS, /* those of one class */
  TPU_MQTT_ROW_ZONE,
  TPU_MQTT_ROW_LINE,
} TpuMqttRowKind;

typedef struct {
  guint64 in, out;
  guint inside, stationary;
} TpuMqttNumbers;

typedef struct {
  const gchar *place, *label; /* each NULL where the row is not of one */
  gchar *path;                /* its last levels of a topic, such as "zone/yard/person" */
  TpuMqttNumbers numbers;
  TpuMqttRowKind kind;
  gboolean is_new, is_changed, is_gone; /* since the last tpu_mqtt_tally_report() */

  /* Private: what the frame at hand says, and when the picture last had as many objects. */
  gboolean is_listed;
  TpuMqttNumbers next;
  guint64 full_at;
} TpuMqttRow;

typedef struct _TpuMqttTally TpuMqttTally;
typedef void (*TpuMqttRowFunc) (const TpuMqttRow *row, gpointer user_data);

TpuMqttTally *tpu_mqtt_tally_new (void);
void tpu_mqtt_tally_free (TpuMqttTally *tally);

/* @time is in nanoseconds. Results that are @is_frameless change totals, and remove no row. */
void tpu_mqtt_tally_update (TpuMqttTally *tally, const TpuResults *results, guint64 time,
                            gboolean is_frameless);

/* Nothing is inside any more. The totals stay. */
void tpu_mqtt_tally_empty (TpuMqttTally *tally);

/* Takes over the row that an earlier run left at @path, with its totals and nothing inside, so that
 * the next frame corrects or removes it. What is no row's path is ignored. */
void tpu_mqtt_tally_adopt (TpuMqttTally *tally, const gchar *path, GBytes *payload);

/* Calls @func for each row that is new, changed or gone, and then forgets those that are gone. */
void tpu_mqtt_tally_report (TpuMqttTally *tally, TpuMqttRowFunc func, gpointer user_data);

/* The order depends on the rows' names alone. */
void tpu_mqtt_tally_foreach (const TpuMqttTally *tally, TpuMqttRowFunc func, gpointer user_data);

/* Returns: (transfer full): the numbers as JSON */
GBytes *tpu_mqtt_row_to_json (const TpuMqttRow *row);

G_END_DECLS

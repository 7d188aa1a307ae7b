/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A number for each place in the picture: its depth, or how unusual it is. */

#include "decode/tpu-family.h"
#include "decode/tpu-values.h"

#define MAX_LAYERS 32
#define KNOWN_NAMES "depth|disparity|anomaly|density"

typedef struct {
  TpuSize maps[MAX_LAYERS]; /* zero for a layer that is no map */
  gboolean is_vector[MAX_LAYERS];
} Layers;

static gboolean
match (TpuProbe *probe, TpuPlan *plan)
{
  Layers *self = plan->state;
  gboolean stated = probe->named || probe->facts->task == TPU_TASK_MAP;
  guint n_maps = 0;

  for (guint i = 0; i < MIN (probe->outputs->len, MAX_LAYERS); i++) {
    TpuSize size;

    /* Booleans are a threshold's verdict on another map, and would be drawn over it. */
    if (tpu_probe_is_plane (probe, i, &size) && tpu_probe_layer (probe, i)->type != TPU_TYPE_BOOL) {
      self->maps[i] = size;
      stated |= tpu_probe_is_called (probe, i, KNOWN_NAMES);
      n_maps += probe->named || tpu_probe_covers_input (probe, size);
    } else if (tpu_probe_is_vector (probe, i) && tpu_probe_size (probe, i) <= TPU_MAX_VALUES) {
      self->is_vector[i] = TRUE;
    } else {
      continue;
    }
    tpu_plan_mark_read (plan, i);
  }
  plan->fallback = !stated;
  plan->convention.varies = TRUE;
  return n_maps > 0 && (stated || probe->outputs->len == 1);
}

static void
add_map (TpuDecoding *decoding, guint index, TpuSize size)
{
  const TpuTensor *output = decoding->outputs[index];
  const TpuTable table = tpu_table_of (output, 1, FALSE);
  const TpuBox input = { 0, 0, decoding->results->width, decoding->results->height };
  TpuAttribute *map = tpu_attribute_new (TPU_ATTRIBUTE_MAP, decoding->model, NULL, 1);
  g_autofree gchar *name = g_utf8_make_valid (output->layer.name, -1);
  gfloat *cells = g_new (gfloat, table.rows);

  tpu_table_read (&table, 0, table.rows, 0, cells);
  map->name = g_ref_string_new (name);
  *(TpuMap *) map->items = tpu_map_make (cells, size.width, size.height, &input);
  tpu_attributes_add (&decoding->results->attributes, map);
}

static void
decode (TpuDecoding *decoding, gconstpointer state)
{
  const Layers *self = state;

  for (guint i = 0; i < MAX_LAYERS; i++) {
    if (self->maps[i].width > 0)
      add_map (decoding, i, self->maps[i]);
    else if (self->is_vector[i])
      tpu_values_add (decoding, i, &decoding->results->attributes);
  }
}

const TpuFamily tpu_family_map = {
  .name = "map",
  .about = "Depth and anomalies: a number for each place in the picture",
  .tasks = TPU_TASK_MAP | TPU_TASK_OTHER,
  .flags = TPU_FAMILY_SEGMENTS | TPU_FAMILY_CLASSLESS,
  .state_size = sizeof (Layers),
  .match = match,
  .decode = decode,
};

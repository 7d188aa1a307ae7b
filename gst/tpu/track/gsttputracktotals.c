/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputracktotals.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpucounts.h"

void
gst_tpu_track_refresh_counts (GstTpuTrack *self)
{
  tpu_counter_refresh (tpu_tracker_get_counter (self->tracker), self->counts);
}

void
gst_tpu_track_preset_counts (GstTpuTrack *self, const GstStructure *structure)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_clear_error (&self->preset_error);
  g_clear_pointer (&self->presets, g_array_unref);
  if (structure)
    self->presets = tpu_counts_from_structure (structure, &self->preset_error);
  for (guint i = 0; self->presets && i < self->presets->len; i++) {
    const TpuCount *total = &g_array_index (self->presets, TpuCount, i);

    tpu_counter_set_total (tpu_tracker_get_counter (self->tracker), total);
    tpu_counter_set_total (self->at_start, total);
    tpu_counter_set_total (self->at_stream, total);
    if (tpu_counts_find (self->counts, total->name, total->is_line) < 0)
      tpu_counts_add (self->counts, total, 1);
  }
  gst_tpu_track_refresh_counts (self);
}

GstStructure *
gst_tpu_track_reset_counts (GstTpuTrack *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GstStructure *before = tpu_counts_to_structure (self->counts);

  tpu_counter_reset (tpu_tracker_get_counter (self->tracker));
  tpu_counter_reset (self->at_start);
  tpu_counter_reset (self->at_stream);
  gst_tpu_track_refresh_counts (self);
  return before;
}

GError *
gst_tpu_track_check_presets (GstTpuTrack *self)
{
  g_autoptr (GArray) presets = g_steal_pointer (&self->presets);

  for (guint i = 0; presets && i < presets->len; i++) {
    const TpuCount *total = &g_array_index (presets, TpuCount, i);

    if (tpu_counts_find (self->counts, total->name, total->is_line) < 0)
      return g_error_new (TPU_ERROR, TPU_ERROR_SETTINGS,
                          "counts= names the %s '%s', but there is none. Check its spelling. Its "
                          "totals are kept until one has that name.",
                          total->is_line ? "line" : "zone", total->name);
  }
  return g_steal_pointer (&self->preset_error);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpusnapshots.h"

#include "shared/gsttpurecording.h"

#include "gst/tpu/gsttpuupstream.h"

/* The event that completes a file can be lost, as in a flush, so the open files are bounded. */
#define MAX_OPEN 4096

static gboolean
records_or_hides (GstElement *element)
{
  g_autofree gchar *classes = NULL, *areas = NULL;

  if (!g_str_equal (tpu_element_get_kind (element), "tpuoverlay"))
    return g_str_equal (tpu_element_get_kind (element), "tpurecord");
  g_object_get (element, "hide", &classes, "hide-areas", &areas, NULL);
  return (classes && *classes) || (areas && *areas);
}

gboolean
gst_tpu_may_show_snapshots (GstPad *sinkpad)
{
  g_autoptr (GstElement) found = tpu_pad_search_upstream (sinkpad, records_or_hides);

  return g_str_equal (tpu_element_get_kind (found), "tpurecord");
}

GBytes *
gst_tpu_snapshots_take_newest (GstTpuSnapshots *snapshots, GstEvent *event)
{
  const GstStructure *news = gst_event_get_structure (event);
  GBytes *jpeg = NULL;
  const gchar *file;

  if (!gst_event_has_name (event, GST_TPU_RECORDING) ||
      !(file = gst_structure_get_string (news, "file")) ||
      !gst_structure_get (news, GST_TPU_RECORDING_JPEG, G_TYPE_BYTES, &jpeg, NULL))
    return NULL;
  if (!snapshots->open || g_hash_table_size (snapshots->open) >= MAX_OPEN) {
    g_clear_pointer (&snapshots->open, g_hash_table_unref);
    snapshots->open = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  }
  /* A file is told of twice at most: at its event, and when it is complete. */
  if (!g_hash_table_remove (snapshots->open, file)) {
    if (g_strcmp0 (gst_structure_get_string (news, "state"), "complete") != 0)
      g_hash_table_add (snapshots->open, g_strdup (file));
    g_free (snapshots->newest);
    snapshots->newest = g_strdup (file);
  }
  if (g_strcmp0 (file, snapshots->newest) != 0)
    g_clear_pointer (&jpeg, g_bytes_unref);
  return jpeg;
}

void
gst_tpu_snapshots_outdate (GstTpuSnapshots *snapshots)
{
  g_clear_pointer (&snapshots->newest, g_free);
}

void
gst_tpu_snapshots_clear (GstTpuSnapshots *snapshots)
{
  gst_tpu_snapshots_outdate (snapshots);
  g_clear_pointer (&snapshots->open, g_hash_table_unref);
}

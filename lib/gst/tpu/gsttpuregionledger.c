/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A region cannot be marked as ours, since videoconvert and videoscale drop its parameters. They do
 * keep its type, its ids and its place among the others, so a meta lists those. It has the tags of
 * a region, and so lasts as long. */

#include "gsttpuregionledger.h"

#include "gsttpumetaapi.h"

typedef struct {
  GQuark type;
  gint id, parent_id;
  TpuViewKind kind;
} Entry;

typedef struct {
  GstMeta meta;
  GArray *entries; /* copies share it */
} Ledger;

static GType
get_api (void)
{
  static GType type;

  return tpu_meta_api_register_as_region (&type, "GstTpuRegionLedgerMetaAPI");
}

static gboolean
meta_init (GstMeta *meta, gpointer entries, GstBuffer *buffer)
{
  ((Ledger *) meta)->entries = g_array_ref (entries);
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  g_array_unref (((Ledger *) meta)->entries);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  Ledger *others = (Ledger *) gst_buffer_get_meta (to, get_api ());
  GArray *entries = ((Ledger *) meta)->entries;

  if (!others)
    return gst_buffer_add_meta (to, meta->info, entries) != NULL;
  /* A mixer puts the regions of each input after those of the last. */
  if (!GST_META_TRANSFORM_IS_COPY (type)) {
    g_autoptr (GArray) shared = others->entries;

    others->entries = g_array_append_vals (g_array_copy (shared), entries->data, entries->len);
  }
  return TRUE;
}

static const GstMetaInfo *
get_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info,
                       gst_meta_register (get_api (), "GstTpuRegionLedgerMeta", sizeof (Ledger),
                                          meta_init, meta_free, meta_transform));
  return info;
}

/* Entries from @next on are still to be matched. Those passed over were cropped away or removed. */
static TpuViewKind
find_kind (const GArray *entries, guint *next, const GstVideoRegionOfInterestMeta *meta)
{
  for (guint i = *next; i < entries->len; i++) {
    const Entry *entry = &g_array_index (entries, Entry, i);

    if (entry->type == meta->roi_type && entry->id == meta->id &&
        entry->parent_id == meta->parent_id) {
      *next = i + 1;
      return entry->kind;
    }
  }
  return TPU_VIEW_NEW;
}

GArray *
tpu_region_ledger_read (GstBuffer *buffer)
{
  const Ledger *ledger = (Ledger *) gst_buffer_get_meta (buffer, get_api ());
  GArray *regions = NULL;
  gpointer state = NULL;
  guint next = 0;
  GstMeta *meta;

  while ((meta = gst_buffer_iterate_meta_filtered (buffer, &state,
                                                   GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    TpuLedgerRegion region = { (GstVideoRegionOfInterestMeta *) meta, TPU_VIEW_NEW };

    if (ledger)
      region.kind = find_kind (ledger->entries, &next, region.meta);
    if (!regions)
      regions = g_array_new (FALSE, FALSE, sizeof region);
    g_array_append_val (regions, region);
  }
  return regions;
}

gboolean
tpu_region_ledger_has_new (GstBuffer *buffer)
{
  g_autoptr (GArray) regions = tpu_region_ledger_read (buffer);

  for (guint i = 0; regions && i < regions->len; i++) {
    if (g_array_index (regions, TpuLedgerRegion, i).kind == TPU_VIEW_NEW)
      return TRUE;
  }
  return FALSE;
}

void
tpu_region_ledger_write (GstBuffer *buffer, const GArray *regions)
{
  GstMeta *old = gst_buffer_get_meta (buffer, get_api ());
  g_autoptr (GArray) entries = NULL;

  if (old)
    gst_buffer_remove_meta (buffer, old);
  if (!regions || regions->len == 0)
    return;
  entries = g_array_sized_new (FALSE, FALSE, sizeof (Entry), regions->len);
  for (guint i = 0; i < regions->len; i++) {
    const TpuLedgerRegion *region = &g_array_index (regions, TpuLedgerRegion, i);
    Entry entry = { region->meta->roi_type, region->meta->id, region->meta->parent_id,
                    region->kind };

    g_array_append_val (entries, entry);
  }
  gst_buffer_add_meta (buffer, get_info (), entries);
}

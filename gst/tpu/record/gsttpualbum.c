/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpualbum.h"

/* A snapshot waits this long at most for a better picture. A track that has not been heard of for
 * as long is forgotten, since the frame with its end may have been dropped. */
#define PATIENCE (60 * (gint64) GST_SECOND)

/* Over this many bytes of pictures, the oldest are given up. */
#define MOST_KEPT ((gssize) 96 << 20)

#define MOST_SNAPSHOTS_OF_A_TRACK 16

/* A box is on the frame's edge if it is within this share of the frame from it. */
#define EDGE 0.005F

/* How well a frame shows an object. */
typedef struct {
  gfloat score;
  gfloat area; /* as a share of the frame */
  gboolean is_on_edge;
  gboolean is_predicted;
} Merit;

typedef struct {
  GstTpuFile *file;
  gint64 time;
} Snapshot;

typedef struct {
  guint64 track;
  GstTpuPicture *picture; /* (nullable): it was given up, or could not be read */
  gint64 taken, last_seen;
  GQueue snapshots; /* oldest first */
  Merit merit;
} Page;

struct _GstTpuAlbum {
  GstTpuWriter *writer;
  GHashTable *pages;      /* by track */
  GstTpuPicture *current; /* (nullable): the copy of the present frame, which tracks share */
};

static void
close_snapshot (GstTpuAlbum *album, Page *page)
{
  g_autofree Snapshot *snapshot = g_queue_pop_head (&page->snapshots);

  gst_tpu_writer_close (album->writer, snapshot->file, page->picture);
}

static void
give_up_picture (GstTpuAlbum *album, Page *page)
{
  while (page->snapshots.head)
    close_snapshot (album, page);
  g_clear_pointer (&page->picture, gst_tpu_picture_unref);
}

GstTpuAlbum *
gst_tpu_album_new (GstTpuWriter *writer)
{
  GstTpuAlbum *album = g_new0 (GstTpuAlbum, 1);

  album->writer = writer;
  album->pages = g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, g_free);
  return album;
}

void
gst_tpu_album_free (GstTpuAlbum *album)
{
  gst_tpu_album_clear (album);
  g_hash_table_unref (album->pages);
  g_free (album);
}

static gboolean
tear_out (gpointer track, gpointer page, gpointer album)
{
  give_up_picture (album, page);
  return TRUE;
}

void
gst_tpu_album_clear (GstTpuAlbum *album)
{
  g_hash_table_foreach_remove (album->pages, tear_out, album);
}

static Merit
judge (const TpuObject *object, const TpuResults *results)
{
  const gfloat left = object->box.x / results->width, top = object->box.y / results->height;
  const gfloat width = object->box.width / results->width;
  const gfloat height = object->box.height / results->height;

  return (Merit){ object->what.score, width * height,
                  MIN (left, top) < EDGE || MAX (left + width, top + height) > 1 - EDGE,
                  object->is_predicted };
}

/* Only a clear gain counts, so that a track costs a few copies and not one for each frame. */
static gboolean
is_better (const Merit *merit, const Merit *best)
{
  if (merit->is_predicted != best->is_predicted)
    return best->is_predicted;
  if (merit->is_on_edge != best->is_on_edge)
    return best->is_on_edge;
  return merit->score > best->score + 0.05F || merit->area > best->area * 1.1F;
}

/* Returns: (nullable): the page whose picture is the oldest */
static Page *
find_oldest (GstTpuAlbum *album)
{
  GHashTableIter pages;
  Page *page, *oldest = NULL;

  g_hash_table_iter_init (&pages, album->pages);
  while (g_hash_table_iter_next (&pages, NULL, (gpointer *) &page)) {
    if (page->picture && (!oldest || page->taken < oldest->taken))
      oldest = page;
  }
  return oldest;
}

/* Returns: FALSE if there is no room even so, since the pictures are all waiting for the disk */
static gboolean
make_room (GstTpuAlbum *album)
{
  gssize *account = gst_tpu_writer_get_account (album->writer);
  Page *oldest;

  while ((gssize) g_atomic_pointer_get (account) > MOST_KEPT) {
    if (!(oldest = find_oldest (album)))
      return FALSE;
    give_up_picture (album, oldest);
  }
  return TRUE;
}

static void
take_picture (GstTpuAlbum *album, Page *page, const GstTpuPassingFrame *frame, gint64 now)
{
  if (!album->current)
    album->current = gst_tpu_picture_new (frame, gst_tpu_writer_get_account (album->writer));
  if (!album->current)
    return;
  g_clear_pointer (&page->picture, gst_tpu_picture_unref);
  page->picture = gst_tpu_picture_ref (album->current);
  page->taken = now;
}

static Page *
find_page (GstTpuAlbum *album, guint64 track, gint64 now)
{
  Page *page = g_hash_table_lookup (album->pages, &track);

  if (!page) {
    page = g_new (Page, 1);
    *page = (Page){ .track = track, .merit = { .is_on_edge = TRUE, .is_predicted = TRUE } };
    g_hash_table_insert (album->pages, &page->track, page);
  }
  page->last_seen = now;
  return page;
}

void
gst_tpu_album_look (GstTpuAlbum *album, const GstTpuPassingFrame *frame, const TpuResults *results,
                    gint64 now)
{
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    const Merit merit = judge (object, results);
    Page *page = object->track ? find_page (album, object->track, now) : NULL;

    if (page && is_better (&merit, &page->merit) && (album->current || make_room (album))) {
      page->merit = merit;
      take_picture (album, page, frame, now);
    }
  }
}

GRefString *
gst_tpu_album_mark (GstTpuAlbum *album, const GstTpuPassingFrame *frame, const TpuTrackEvent *event,
                    gint64 now)
{
  Page *page = find_page (album, event->track, now);
  Snapshot snapshot = { .time = now };

  if (!page->picture && frame)
    take_picture (album, page, frame, now);
  if (!page->picture)
    return NULL;
  snapshot.file =
      gst_tpu_writer_open (album->writer, event->object.what.label, event->id ? event->id : "");
  if (!snapshot.file) {
    give_up_picture (album, page);
    return NULL;
  }
  if (page->snapshots.length == MOST_SNAPSHOTS_OF_A_TRACK)
    close_snapshot (album, page);
  gst_tpu_writer_put_picture (album->writer, snapshot.file, page->picture);
  g_queue_push_tail (&page->snapshots, g_memdup2 (&snapshot, sizeof snapshot));
  return g_ref_string_acquire (gst_tpu_file_get_name (snapshot.file));
}

void
gst_tpu_album_advance (GstTpuAlbum *album, const TpuResults *results, gint64 now)
{
  GHashTableIter pages;
  Page *page;

  g_clear_pointer (&album->current, gst_tpu_picture_unref);
  for (guint i = 0; results && i < results->events->len; i++) {
    const TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);

    if (event->kind == TPU_TRACK_END &&
        (page = g_hash_table_lookup (album->pages, &event->track))) {
      give_up_picture (album, page);
      g_hash_table_remove (album->pages, &event->track);
    }
  }
  g_hash_table_iter_init (&pages, album->pages);
  while (g_hash_table_iter_next (&pages, NULL, (gpointer *) &page)) {
    while (page->snapshots.head && now - ((Snapshot *) page->snapshots.head->data)->time > PATIENCE)
      close_snapshot (album, page);
    if (now - page->last_seen > PATIENCE) {
      give_up_picture (album, page);
      g_hash_table_iter_remove (&pages);
    }
  }
}

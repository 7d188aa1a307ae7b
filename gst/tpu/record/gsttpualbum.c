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
close_snapshot (GstTpuAlbum *self, Page *page)
{
  g_autofree Snapshot *snapshot = g_queue_pop_head (&page->snapshots);

  gst_tpu_writer_close (self->writer, snapshot->file, page->picture);
}

static void
give_up_picture (GstTpuAlbum *self, Page *page)
{
  while (page->snapshots.head)
    close_snapshot (self, page);
  g_clear_pointer (&page->picture, gst_tpu_picture_unref);
}

GstTpuAlbum *
gst_tpu_album_new (GstTpuWriter *writer)
{
  GstTpuAlbum *self = g_new0 (GstTpuAlbum, 1);

  self->writer = writer;
  self->pages = g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, g_free);
  return self;
}

void
gst_tpu_album_free (GstTpuAlbum *self)
{
  gst_tpu_album_clear (self);
  g_hash_table_unref (self->pages);
  g_free (self);
}

static gboolean
tear_out (gpointer track, gpointer page, gpointer self)
{
  give_up_picture (self, page);
  return TRUE;
}

void
gst_tpu_album_clear (GstTpuAlbum *self)
{
  g_hash_table_foreach_remove (self->pages, tear_out, self);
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
find_oldest (GstTpuAlbum *self)
{
  GHashTableIter pages;
  Page *page, *oldest = NULL;

  g_hash_table_iter_init (&pages, self->pages);
  while (g_hash_table_iter_next (&pages, NULL, (gpointer *) &page)) {
    if (page->picture && (!oldest || page->taken < oldest->taken))
      oldest = page;
  }
  return oldest;
}

/* Returns: FALSE if there is no room even so, since the pictures are all waiting for the disk */
static gboolean
make_room (GstTpuAlbum *self)
{
  gssize *account = gst_tpu_writer_get_account (self->writer);
  Page *oldest;

  while ((gssize) g_atomic_pointer_get (account) > MOST_KEPT) {
    if (!(oldest = find_oldest (self)))
      return FALSE;
    give_up_picture (self, oldest);
  }
  return TRUE;
}

static void
take_picture (GstTpuAlbum *self, Page *page, const GstTpuPassingFrame *frame, gint64 now)
{
  if (!self->current)
    self->current = gst_tpu_picture_new (frame, gst_tpu_writer_get_account (self->writer));
  if (!self->current)
    return;
  g_clear_pointer (&page->picture, gst_tpu_picture_unref);
  page->picture = gst_tpu_picture_ref (self->current);
  page->taken = now;
}

static Page *
find_page (GstTpuAlbum *self, guint64 track, gint64 now)
{
  Page *page = g_hash_table_lookup (self->pages, &track);

  if (!page) {
    page = g_new (Page, 1);
    *page = (Page){ .track = track, .merit = { .is_on_edge = TRUE, .is_predicted = TRUE } };
    g_hash_table_insert (self->pages, &page->track, page);
  }
  page->last_seen = now;
  return page;
}

void
gst_tpu_album_look (GstTpuAlbum *self, const GstTpuPassingFrame *frame, const TpuResults *results,
                    gint64 now)
{
  for (guint i = 0; i < results->objects->len; i++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, i);
    const Merit merit = judge (object, results);
    Page *page = object->track ? find_page (self, object->track, now) : NULL;

    if (page && is_better (&merit, &page->merit) && (self->current || make_room (self))) {
      page->merit = merit;
      take_picture (self, page, frame, now);
    }
  }
}

GRefString *
gst_tpu_album_mark (GstTpuAlbum *self, const GstTpuPassingFrame *frame, const TpuTrackEvent *event,
                    gint64 now)
{
  Page *page = find_page (self, event->track, now);
  Snapshot snapshot = { .time = now };

  if (!page->picture && frame)
    take_picture (self, page, frame, now);
  if (!page->picture)
    return NULL;
  snapshot.file =
      gst_tpu_writer_open (self->writer, event->object.what.label, event->id ? event->id : "");
  if (!snapshot.file) {
    give_up_picture (self, page);
    return NULL;
  }
  if (page->snapshots.length == MOST_SNAPSHOTS_OF_A_TRACK)
    close_snapshot (self, page);
  gst_tpu_writer_put_picture (self->writer, snapshot.file, page->picture);
  g_queue_push_tail (&page->snapshots, g_memdup2 (&snapshot, sizeof snapshot));
  return g_ref_string_acquire (gst_tpu_file_get_name (snapshot.file));
}

void
gst_tpu_album_advance (GstTpuAlbum *self, const TpuResults *results, gint64 now)
{
  GHashTableIter pages;
  Page *page;

  g_clear_pointer (&self->current, gst_tpu_picture_unref);
  for (guint i = 0; results && i < results->events->len; i++) {
    const TpuTrackEvent *event = &g_array_index (results->events, TpuTrackEvent, i);

    if (event->kind == TPU_TRACK_END && (page = g_hash_table_lookup (self->pages, &event->track))) {
      give_up_picture (self, page);
      g_hash_table_remove (self->pages, &event->track);
    }
  }
  g_hash_table_iter_init (&pages, self->pages);
  while (g_hash_table_iter_next (&pages, NULL, (gpointer *) &page)) {
    while (page->snapshots.head && now - ((Snapshot *) page->snapshots.head->data)->time > PATIENCE)
      close_snapshot (self, page);
    if (now - page->last_seen > PATIENCE) {
      give_up_picture (self, page);
      g_hash_table_iter_remove (&pages);
    }
  }
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-album.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpu-private.h"
#include "result/tpu-json.h"
#include "tpu-player-parts.h"
#include "tpu-still-reader.h"
#include "tpu-still-stage.h"

/* While one thread waits for an instance, another decodes that instance's next picture. */
#define THREADS_PER_INSTANCE 2
/* A slow picture holds up the others only when they are this far ahead. */
#define JOBS_PER_THREAD 4

typedef struct {
  TpuAlbumPage page; /* first, so that freeing it frees the job */
  GBytes *bytes;     /* (nullable) (unowned) */
  gboolean is_done;  /* under the album's lock */
} Job;

struct _TpuAlbum {
  const TpuPictureCodec *codec;
  TpuPlayerElements *elements;
  TpuStillReader *reader;
  TpuStillStage *stage; /* NULL while paused */
  GThreadPool *threads;
  GQueue jobs; /* those that are not yet taken, which follow each other in the list */
  guint most_jobs;
  gint is_closing; /* atomic */

  GMutex lock;
  GCond is_done;
  const Job *awaited;
};

/* Results are given in the pixels of the whole picture, however small it was decoded. */
static GString *
make_line (const TpuMedia *media, const TpuStill *still, GstBuffer *inferred)
{
  const TpuResults *found = tpu_buffer_get_results (inferred);
  g_autoptr (TpuResults) whole = NULL;
  GString *line = g_string_new (NULL);

  if (found->width != still->width || found->height != still->height) {
    whole = tpu_results_new (still->width, still->height);
    tpu_results_merge_scaled (whole, found);
  }
  tpu_json_append_frame (line, &(TpuFrameInfo){ .stream = media->name, .time = g_get_real_time () },
                         whole ? whole : found);
  return line;
}

/* Takes @inferred. */
static void
write_copy (TpuAlbum *self, TpuAlbumPage *page, GstBuffer *inferred)
{
  g_autoptr (GstBuffer) drawn = tpu_still_stage_draw (self->stage, inferred, &page->error);
  const GstVideoMeta *shape = drawn ? gst_buffer_get_video_meta (drawn) : NULL;
  g_autoptr (GBytes) file = NULL;
  GstMapInfo map;

  if (!drawn)
    return;
  if (shape && gst_buffer_map (drawn, &map, GST_MAP_READ)) {
    file = self->codec->encode (
        &(TpuPixels){ map.data + shape->offset[0], shape->width, shape->height, shape->stride[0] },
        page->kind == TPU_COPY_JPEG);
    gst_buffer_unmap (drawn, &map);
  }
  page->copy = tpu_media_get_copy_path (page->media, page->kind);
  if (file)
    tpu_copy_write (page->copy, file, &page->error);
  else
    g_set_error (&page->error, TPU_ERROR, TPU_ERROR_WRITE,
                 "Cannot encode the copy '%s'. Install a libvips that writes JPEG and PNG.",
                 page->copy);
}

static void
work_on (TpuAlbum *self, TpuAlbumPage *page, GBytes *bytes)
{
  TpuStill still = { 0 };
  GstBuffer *inferred;

  if (!tpu_still_reader_read (self->reader, page->media->path, bytes, &still, &page->error)) {
    page->is_foreign = still.is_foreign;
    return;
  }
  page->kind = still.kind;
  page->n_pages = still.n_pages;
  inferred = tpu_still_stage_infer (self->stage, still.frame, &page->error);
  /* The overlay would copy pixels that another buffer shares. */
  gst_clear_buffer (&still.frame);
  if (inferred)
    page->line = make_line (page->media, &still, inferred);
  if (inferred && page->media->copy)
    write_copy (self, page, g_steal_pointer (&inferred));
  gst_clear_buffer (&inferred);
  tpu_still_reader_release (self->reader, &still);
}

static void
run_job (gpointer data, gpointer user_data)
{
  TpuAlbum *self = user_data;
  Job *job = data;

  if (!g_atomic_int_get (&self->is_closing))
    work_on (self, &job->page, job->bytes);
  g_mutex_lock (&self->lock);
  job->is_done = TRUE;
  if (job == self->awaited)
    g_cond_signal (&self->is_done);
  g_mutex_unlock (&self->lock);
}

TpuAlbum *
tpu_album_new (const TpuPictureCodec *codec, const TpuPlayerSettings *settings,
               TpuPlayerElements *elements)
{
  const guint n_threads =
      THREADS_PER_INSTANCE * MAX (g_get_num_processors (), settings->config->instances);
  TpuAlbum *self = g_new (TpuAlbum, 1);

  *self = (TpuAlbum){ codec, elements, tpu_still_reader_new (codec, settings, elements),
                      .most_jobs = JOBS_PER_THREAD * n_threads };
  g_mutex_init (&self->lock);
  g_cond_init (&self->is_done);
  self->threads = g_thread_pool_new (run_job, self, (gint) n_threads, FALSE, NULL);
  return self;
}

static void
wait_for (TpuAlbum *self, const Job *job)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->awaited = job;
  while (!job->is_done)
    g_cond_wait (&self->is_done, &self->lock);
  self->awaited = NULL;
}

void
tpu_album_pause (TpuAlbum *album)
{
  for (const GList *link = album->jobs.head; link; link = link->next)
    wait_for (album, link->data);
  g_clear_pointer (&album->stage, tpu_still_stage_free);
}

void
tpu_album_free (TpuAlbum *album)
{
  TpuAlbumPage *page;

  g_atomic_int_set (&album->is_closing, TRUE);
  tpu_album_pause (album);
  g_thread_pool_free (album->threads, FALSE, TRUE);
  while ((page = g_queue_pop_head (&album->jobs))) {
    if (page->copy)
      tpu_copy_discard (page->copy);
    tpu_album_page_free (page);
  }
  tpu_still_reader_free (album->reader);
  g_mutex_clear (&album->lock);
  g_cond_clear (&album->is_done);
  g_free (album);
}

static void
add_job (TpuAlbum *self, const TpuMedia *media, GBytes *bytes, gboolean is_next)
{
  Job *job = g_new (Job, 1);

  *job = (Job){ .page.media = media, .bytes = bytes };
  if (!self->stage)
    self->stage = tpu_still_stage_new (self->elements);
  (is_next ? g_queue_push_head : g_queue_push_tail) (&self->jobs, job);
  g_thread_pool_push (self->threads, job, NULL);
}

TpuAlbumPage *
tpu_album_take (TpuAlbum *album, const GPtrArray *list, guint index, GBytes *bytes)
{
  Job *job;

  if (bytes)
    add_job (album, list->pdata[index], bytes, TRUE);
  for (guint i = index + album->jobs.length;
       i < MIN (list->len, index + album->most_jobs) && tpu_media_may_be_picture (list->pdata[i]);
       i++)
    add_job (album, list->pdata[i], NULL, FALSE);
  job = g_queue_pop_head (&album->jobs);
  wait_for (album, job);
  return &job->page;
}

void
tpu_album_page_free (TpuAlbumPage *page)
{
  if (page->line)
    g_string_free (page->line, TRUE);
  g_clear_error (&page->error);
  g_free (page->copy);
  g_free (page);
}

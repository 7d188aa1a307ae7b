/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuwriter.h"

#include "gsttpumuxer.h"
#include "gsttpurecorddebug.h"
#include "shared/gsttpumessages.h"
#include "shared/gsttpupackets.h"
#include "shared/gsttpurecording.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <unistd.h>

/* The most bytes that may wait for the disk: of packets, which has room for a whole pre-roll; and
 * of pictures, including those that are kept for tracks. */
#define MOST_WAITING (2 * (gssize) GST_TPU_MOST_PACKET_BYTES)
#define MOST_PICTURES ((gssize) 192 << 20)

/* About what a job costs beside its packet. */
#define JOB_OVERHEAD 1024

/* Events leave with the next frame, which may never come, so only this many are kept. */
#define MOST_EVENTS 64

#define SWEEP_INTERVAL G_TIME_SPAN_SECOND

struct _GstTpuFile {
  GRefString *name;
  gchar *event;    /* (nullable): only a snapshot has one */
  gint has_failed; /* atomic */

  /* The writer's thread. */
  gboolean exists;
  GstTpuMuxer *muxer;     /* (nullable) */
  GstTpuPicture *picture; /* (nullable): the last that was given */
  gsize size;             /* of the snapshot on the disk */
};

typedef struct {
  GstTpuFile *file;       /* NULL ends the thread */
  GstTpuPicture *picture; /* (nullable) */
  GstCaps *caps;          /* (nullable): with @buffer */
  GstBuffer *buffer;      /* (nullable) */
  gssize cost;
  gboolean closes;
} Job;

struct _GstTpuWriter {
  GstElement *element;
  GstTpuFolder *folder;
  GstTpuRetention *retention;
  GThread *thread;
  GAsyncQueue *jobs, *events;
  gssize pictures, grown; /* atomic: bytes */
  gint is_failing;        /* atomic */

  GMutex lock;
  GCond is_idle;  /* with @lock */
  gssize waiting; /* lock: the cost of the jobs that are not done */
};

static void
warn (GstTpuWriter *writer, const GError *error)
{
  if (g_atomic_int_compare_and_exchange (&writer->is_failing, FALSE, TRUE))
    gst_tpu_post (writer->element, GST_MESSAGE_WARNING, error,
                  "The video goes on, and recording is tried again at each event.");
  else
    GST_DEBUG_OBJECT (writer->element, "%s", error->message);
}

/* Posts what has become of the file @name. With its @file, which a deleted one lacks, the same is
 * queued as an event for downstream. */
static void
tell (GstTpuWriter *writer, const gchar *name, const gchar *state, const GstTpuFile *file)
{
  GstStructure *news = gst_structure_new (GST_TPU_RECORDING, "kind", G_TYPE_STRING,
                                          strstr (name, ".jpg") ? "snapshot" : "clip", "file",
                                          G_TYPE_STRING, name, "state", G_TYPE_STRING, state, NULL);

  GST_INFO_OBJECT (writer->element, "%s: %s", name, state);
  if (file && file->event)
    gst_structure_set (news, "event", G_TYPE_STRING, file->event, NULL);
  if (file) {
    GstStructure *copy = gst_structure_copy (news);
    GstEvent *oldest = g_async_queue_length (writer->events) >= MOST_EVENTS
                           ? gst_tpu_writer_pop_event (writer)
                           : NULL;

    gst_clear_event (&oldest);
    if (file->picture && file->picture->jpeg)
      gst_structure_set (copy, GST_TPU_RECORDING_JPEG, G_TYPE_BYTES, file->picture->jpeg, NULL);
    g_async_queue_push (writer->events, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, copy));
  }
  gst_element_post_message (writer->element,
                            gst_message_new_element (GST_OBJECT (writer->element), news));
}

static void
tell_deleted (const gchar *name, gpointer writer)
{
  tell (writer, name, "deleted", NULL);
}

static void
sweep (GstTpuWriter *writer)
{
  gst_tpu_retention_sweep (writer->retention, (gssize) g_atomic_pointer_and (&writer->grown, 0));
}

static gboolean
is_gone (GstTpuWriter *writer, const GstTpuFile *file)
{
  g_autofree gchar *path = g_build_filename (writer->folder->path, file->name, NULL);

  return access (path, F_OK) != 0 && errno == ENOENT;
}

static gboolean
write_snapshot (GstTpuWriter *writer, GstTpuFile *file, GstTpuPicture *picture, GError **error)
{
  g_autoptr (GstTpuPicture) before = file->picture;
  GBytes *jpeg;
  gint fd;

  file->picture = gst_tpu_picture_ref (picture);
  /* The limits, or a user, may have deleted the snapshot while it waited for a better picture. */
  if (file->exists && is_gone (writer, file)) {
    file->exists = FALSE;
    file->size = 0;
  }
  if (picture == before && file->exists)
    return TRUE;
  if (!(jpeg = gst_tpu_picture_get_jpeg (picture, error)))
    return FALSE;
  fd = gst_tpu_folder_write (writer->folder, file->name, g_bytes_get_data (jpeg, NULL),
                             g_bytes_get_size (jpeg), file->exists, error);
  if (fd < 0)
    return FALSE;
  close (fd);
  g_atomic_pointer_add (&writer->grown, (gssize) g_bytes_get_size (jpeg) - (gssize) file->size);
  file->size = g_bytes_get_size (jpeg);
  file->exists = TRUE;
  return TRUE;
}

static void
do_snapshot (GstTpuWriter *writer, const Job *job)
{
  GstTpuFile *file = job->file;
  g_autoptr (GError) error = NULL;

  if (job->picture && !write_snapshot (writer, file, job->picture, &error))
    warn (writer, error);
  tell (writer, file->name, !file->exists ? "failed" : job->closes ? "complete" : "written", file);
}

static gboolean
write_packet (GstTpuWriter *writer, Job *job, GError **error)
{
  GstTpuFile *file = job->file;

  if (!file->muxer)
    file->muxer = gst_tpu_muxer_new (writer->folder, file->name, job->caps, &writer->grown, error);
  return file->muxer && gst_tpu_muxer_push (file->muxer, g_steal_pointer (&job->buffer), error);
}

static void
do_clip (GstTpuWriter *writer, Job *job)
{
  GstTpuFile *file = job->file;
  g_autoptr (GError) error = NULL;

  /* A clip that fell behind gets the packets that were waiting, and one that broke gets none. */
  if (job->buffer && (file->muxer || !gst_tpu_file_has_failed (file)))
    write_packet (writer, job, &error);
  else if (job->closes && file->muxer)
    file->exists = gst_tpu_muxer_finish (file->muxer, &error);
  if (error) {
    g_atomic_int_set (&file->has_failed, TRUE);
    warn (writer, error);
  }
  if (error || job->closes)
    g_clear_pointer (&file->muxer, gst_tpu_muxer_free);
  if (!job->closes)
    return;
  file->exists &= !gst_tpu_file_has_failed (file);
  /* A small snapshot may fit where a clip does not, so only a clip shows that all is well. */
  if (file->exists && g_atomic_int_compare_and_exchange (&writer->is_failing, TRUE, FALSE))
    GST_ELEMENT_INFO (writer->element, RESOURCE, WRITE, ("Recording has resumed."),
                      ("Recording has resumed."));
  tell (writer, file->name, file->exists ? "complete" : "failed", file);
}

static void
do_job (GstTpuWriter *writer, Job *job)
{
  GstTpuFile *file = job->file;

  if (file->event)
    do_snapshot (writer, job);
  else
    do_clip (writer, job);
  if (job->closes) {
    g_clear_pointer (&file->picture, gst_tpu_picture_unref);
    g_ref_string_release (file->name);
    g_free (file->event);
    g_free (file);
    sweep (writer);
  }
  g_clear_pointer (&job->picture, gst_tpu_picture_unref);
  gst_clear_caps (&job->caps);
  gst_clear_buffer (&job->buffer);

  g_mutex_lock (&writer->lock);
  writer->waiting -= job->cost;
  if (writer->waiting == 0)
    g_cond_broadcast (&writer->is_idle);
  g_mutex_unlock (&writer->lock);
}

static gpointer
run (gpointer data)
{
  GstTpuWriter *writer = data;
  gint64 next_sweep = 0;

  for (;;) {
    g_autofree Job *job = NULL;

    if (g_get_monotonic_time () >= next_sweep) {
      sweep (writer);
      next_sweep = g_get_monotonic_time () + SWEEP_INTERVAL;
    }
    job = g_async_queue_timeout_pop (writer->jobs, SWEEP_INTERVAL);
    if (job && !job->file)
      return NULL;
    if (job)
      do_job (writer, job);
  }
}

static void
submit (GstTpuWriter *writer, Job job)
{
  job.cost = JOB_OVERHEAD + (job.buffer ? (gssize) gst_buffer_get_size (job.buffer) : 0);
  g_mutex_lock (&writer->lock);
  writer->waiting += job.cost;
  g_mutex_unlock (&writer->lock);
  g_async_queue_push (writer->jobs, g_memdup2 (&job, sizeof job));
}

/* Whether more work may be queued for the disk. If not, this warns. */
static gboolean
has_room (GstTpuWriter *writer, gboolean for_picture)
{
  g_autoptr (GError) error = NULL;
  gboolean has;

  g_mutex_lock (&writer->lock);
  has = writer->waiting < MOST_WAITING;
  g_mutex_unlock (&writer->lock);
  if (has && (!for_picture || (gssize) g_atomic_pointer_get (&writer->pictures) < MOST_PICTURES))
    return TRUE;
  error = g_error_new_literal (TPU_ERROR, TPU_ERROR_WRITE,
                               "Recordings come faster than they can be written, so some are lost. "
                               "Check the disk, or choose fewer with events=.");
  warn (writer, error);
  return FALSE;
}

GstTpuWriter *
gst_tpu_writer_new (GstElement *element, GstTpuFolder *folder, const GstTpuLimits *limits)
{
  GstTpuWriter *writer = g_new0 (GstTpuWriter, 1);

  writer->element = element;
  writer->folder = folder;
  writer->retention = gst_tpu_retention_new (folder, limits, tell_deleted, writer);
  writer->jobs = g_async_queue_new ();
  writer->events = g_async_queue_new_full ((GDestroyNotify) gst_mini_object_unref);
  g_mutex_init (&writer->lock);
  g_cond_init (&writer->is_idle);
  writer->thread = g_thread_new ("tpu-record", run, writer);
  return writer;
}

void
gst_tpu_writer_free (GstTpuWriter *writer)
{
  submit (writer, (Job){ 0 });
  g_thread_join (writer->thread);
  g_async_queue_unref (writer->jobs);
  g_async_queue_unref (writer->events);
  gst_tpu_retention_free (writer->retention);
  gst_tpu_folder_free (writer->folder);
  g_mutex_clear (&writer->lock);
  g_cond_clear (&writer->is_idle);
  g_free (writer);
}

void
gst_tpu_writer_wait (GstTpuWriter *writer)
{
  g_mutex_lock (&writer->lock);
  while (writer->waiting > 0)
    g_cond_wait (&writer->is_idle, &writer->lock);
  g_mutex_unlock (&writer->lock);
}

GstEvent *
gst_tpu_writer_pop_event (GstTpuWriter *writer)
{
  return g_async_queue_try_pop (writer->events);
}

gssize *
gst_tpu_writer_get_account (GstTpuWriter *writer)
{
  return &writer->pictures;
}

GstTpuFile *
gst_tpu_writer_open (GstTpuWriter *writer, const gchar *label, const gchar *event)
{
  GstTpuFile *file;

  if (!has_room (writer, event != NULL))
    return NULL;
  file = g_new0 (GstTpuFile, 1);
  file->name = gst_tpu_folder_make_name (writer->folder, label, event ? "jpg" : "mp4");
  file->event = g_strdup (event);
  return file;
}

void
gst_tpu_writer_put_picture (GstTpuWriter *writer, GstTpuFile *file, GstTpuPicture *picture)
{
  submit (writer, (Job){ .file = file, .picture = gst_tpu_picture_ref (picture) });
}

void
gst_tpu_writer_add_packet (GstTpuWriter *writer, GstTpuFile *file, GstCaps *caps, GstBuffer *buffer)
{
  if (gst_tpu_file_has_failed (file) || !has_room (writer, FALSE)) {
    g_atomic_int_set (&file->has_failed, TRUE);
    gst_buffer_unref (buffer);
    return;
  }
  submit (writer, (Job){ .file = file, .caps = gst_caps_ref (caps), .buffer = buffer });
}

void
gst_tpu_writer_close (GstTpuWriter *writer, GstTpuFile *file, GstTpuPicture *picture)
{
  submit (writer, (Job){ .file = file,
                         .picture = picture ? gst_tpu_picture_ref (picture) : NULL,
                         .closes = TRUE });
}

GRefString *
gst_tpu_file_get_name (const GstTpuFile *file)
{
  return file->name;
}

gboolean
gst_tpu_file_has_failed (GstTpuFile *file)
{
  return g_atomic_int_get (&file->has_failed);
}

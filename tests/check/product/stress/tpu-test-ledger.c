/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-ledger.h"

#include "gst/tpu-test-element.h"

#include <fcntl.h>
#include <stdio.h>

#define KEY "ledger"

typedef struct {
  gchar *folder, *aside;
  GHashTable *states; /* a file's name to its interned state, which is "named" at first */
  gboolean is_out, has_been_out;
} Ledger;

static GMutex lock; /* for all accounts */
static LedgerTotals totals;

#define LOCK() G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock)

static void
ledger_free (gpointer data)
{
  Ledger *self = data;

  g_hash_table_unref (self->states);
  g_free (self->folder);
  g_free (self->aside);
  g_free (self);
}

static void
note_name (Ledger *self, const gchar *name)
{
  LOCK ();

  if (name && !g_hash_table_contains (self->states, name))
    g_hash_table_insert (self->states, g_strdup (name), (gpointer) "named");
}

static GstPadProbeReturn
on_frame (GstPad *pad, GstPadProbeInfo *info, gpointer user_data)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (info->data);

  for (guint i = 0; gst_tpu_meta_get_event_id (meta, i); i++) {
    note_name (user_data, gst_tpu_meta_get_event_snapshot (meta, i));
    note_name (user_data, gst_tpu_meta_get_event_clip (meta, i));
  }
  return GST_PAD_PROBE_OK;
}

void
ledger_open (GstElement *recorder)
{
  static guint n_folders;
  g_autofree gchar *name = g_strdup_printf ("recordings-%u", n_folders++);
  Ledger *self = g_new0 (Ledger, 1);

  self->folder = test_temp_path (name);
  self->aside = g_strconcat (self->folder, "-aside", NULL);
  self->states = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_object_set (recorder, "location", self->folder, NULL);
  g_object_set_data_full (G_OBJECT (recorder), KEY, self, ledger_free);
  gst_pad_add_probe (recorder->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_frame, self, NULL);
}

/* Whether @data is whole MP4 boxes, of which the first tells the type and some have pictures. */
static gboolean
is_whole_clip (const gchar *data, gsize size)
{
  gboolean has_pictures = FALSE;
  gsize at = 0;

  for (guint32 length = 8; at + 8 <= size && length >= 8; at += length) {
    memcpy (&length, data + at, sizeof length);
    length = GUINT32_FROM_BE (length);
    has_pictures |= memcmp (data + at + 4, "mdat", 4) == 0;
  }
  return at == size && has_pictures && memcmp (data + 4, "ftyp", 4) == 0;
}

static gboolean
is_whole (const Ledger *self, const gchar *name)
{
  g_autofree gchar *path = g_build_filename (self->folder, name, NULL), *data = NULL;
  gsize size;

  if (!g_file_get_contents (path, &data, &size, NULL))
    return FALSE;
  if (g_str_has_suffix (name, ".mp4"))
    return is_whole_clip (data, size);
  return size > 4 && memcmp (data, "\xff\xd8", 2) == 0 &&
         memcmp (data + size - 2, "\xff\xd9", 2) == 0;
}

static gboolean
is_open (const gchar *state)
{
  return !state || g_str_equal (state, "named") || g_str_equal (state, "written");
}

void
ledger_hear (GstMessage *message)
{
  LOCK ();
  const gchar *name, *state, *before;
  g_autoptr (GError) warning = NULL;
  gboolean is_clip;
  Ledger *self;

  if (!GST_MESSAGE_SRC (message) ||
      !(self = g_object_get_data (G_OBJECT (GST_MESSAGE_SRC (message)), KEY)))
    return;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING && !self->has_been_out) {
    gst_message_parse_warning (message, &warning, NULL);
    g_error ("%s", warning->message);
  }
  if (!gst_message_has_name (message, "tpu-recording"))
    return;
  name = gst_structure_get_string (gst_message_get_structure (message), "file");
  state = g_intern_string (gst_structure_get_string (gst_message_get_structure (message), "state"));
  before = g_hash_table_lookup (self->states, name);
  is_clip = g_str_has_suffix (name, ".mp4");

  /* A snapshot that has failed or been deleted is written again when its track ends. */
  if (!is_clip && g_strcmp0 (before, "complete") != 0)
    before = NULL;
  if (g_str_equal (state, "deleted")) {
    totals.deleted++;
  } else if (!is_open (before)) {
    g_error ("%s is %s after it was %s", name, state, before);
  } else if (g_str_equal (state, "failed")) {
    /* A clip fails too if the stream stops before it has a key frame. */
    g_assert_true (is_clip || self->has_been_out);
    totals.failed++;
  } else if (!self->has_been_out && !is_whole (self, name)) {
    g_error ("%s is %s, but not whole", name, state);
  } else if (g_str_equal (state, "complete")) {
    *(is_clip ? &totals.clips : &totals.snapshots) += 1;
  }
  g_hash_table_insert (self->states, g_strdup (name), (gpointer) state);
}

/* The recorder makes a folder that is absent, so a file takes its place in one step. */
void
ledger_set_outage (GstElement *recorder, gboolean is_out)
{
  Ledger *self = g_object_get_data (G_OBJECT (recorder), KEY);
  LOCK ();

  if (is_out == self->is_out)
    return;
  if (!self->has_been_out)
    g_assert_true (g_file_set_contents (self->aside, "", 0, NULL));
  g_assert_no_errno (renameat2 (AT_FDCWD, self->folder, AT_FDCWD, self->aside, RENAME_EXCHANGE));
  self->is_out = is_out;
  self->has_been_out = TRUE;
}

/* Returns: how many files lie in the folders of the days, each of which must be known and whole */
static guint
count_files (const Ledger *self)
{
  g_autoptr (GDir) days = g_dir_open (self->folder, 0, NULL);
  const gchar *day, *file;
  guint count = 0;

  while (days && (day = g_dir_read_name (days))) {
    g_autofree gchar *path = g_build_filename (self->folder, day, NULL);
    g_autoptr (GDir) files = g_dir_open (path, 0, NULL);

    for (; (file = g_dir_read_name (files)); count++) {
      g_autofree gchar *name = g_build_filename (day, file, NULL);

      g_assert_cmpstr (g_hash_table_lookup (self->states, name), ==, "complete");
      g_assert_true (is_whole (self, name));
    }
  }
  return count;
}

void
ledger_audit (GstElement *element)
{
  Ledger *self = g_object_get_data (G_OBJECT (element), KEY);
  LOCK ();
  GHashTableIter files;
  gpointer name, state;
  guint n_complete = 0;

  if (!self)
    return;
  g_hash_table_iter_init (&files, self->states);
  while (g_hash_table_iter_next (&files, &name, &state)) {
    if (is_open (state))
      g_error ("%s is only %s", (gchar *) name, (gchar *) state);
    n_complete += g_str_equal (state, "complete");
  }
  g_assert_cmpuint (count_files (self), ==, n_complete);
}

LedgerTotals
ledger_get_totals (void)
{
  LOCK ();

  return totals;
}

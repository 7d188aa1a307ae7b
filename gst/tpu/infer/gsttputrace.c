/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputrace.h"

#include "base/tpu-json-writer.h"
#include "store/tpu-line-file.h"

/* Spans that overlap need a row each. Past this many they share one. */
#define MAX_ROWS 256

/* A device, a stream or the operators: a process, to the viewer, with a thread for each row. */
typedef struct {
  guint id;
  GArray *ends; /* gint64: when the last span of each row ends */
} Lane;

struct _GstTpuTrace {
  guint users; /* under the table's lock */
  gchar *path;
  GMutex lock;
  TpuLineFile *file;
  gboolean failed, has_begun;
  GHashTable *lanes; /* by name */
  GString *text;     /* events that are yet to be written */
  gboolean has_events;
};

G_LOCK_DEFINE_STATIC (traces);
static GHashTable *traces;

static void
lane_free (gpointer data)
{
  g_array_unref (((Lane *) data)->ends);
  g_free (data);
}

GstTpuTrace *
gst_tpu_trace_open (const gchar *path, GError **error)
{
  g_autofree gchar *whole = g_canonicalize_filename (path, NULL);
  TpuLineFile *file;
  GstTpuTrace *trace;

  G_LOCK (traces);
  if (!traces)
    traces = g_hash_table_new (g_str_hash, g_str_equal);
  trace = g_hash_table_lookup (traces, whole);
  if (!trace && (file = tpu_line_file_open (whole, TPU_OUTPUT_TRACE, error))) {
    trace = g_new0 (GstTpuTrace, 1);
    trace->path = g_steal_pointer (&whole);
    trace->file = file;
    trace->lanes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, lane_free);
    trace->text = g_string_new ("[\n");
    g_mutex_init (&trace->lock);
    g_hash_table_insert (traces, trace->path, trace);
  }
  if (trace)
    trace->users++;
  G_UNLOCK (traces);
  return trace;
}

GstTpuTrace *
gst_tpu_trace_ref (GstTpuTrace *trace)
{
  G_LOCK (traces);
  trace->users++;
  G_UNLOCK (traces);
  return trace;
}

static gboolean
flush (GstTpuTrace *trace, GError **error)
{
  gboolean ok = trace->failed ||
                ((trace->has_begun || tpu_line_file_replace (trace->file, NULL, error)) &&
                 tpu_line_file_write (trace->file, trace->text->str, trace->text->len, error));

  trace->has_begun = TRUE;
  trace->failed |= !ok;
  g_string_truncate (trace->text, 0);
  return ok;
}

void
gst_tpu_trace_unref (GstTpuTrace *trace)
{
  G_LOCK (traces);
  if (--trace->users == 0) {
    g_hash_table_remove (traces, trace->path);
    g_string_append (trace->text, "]\n");
    flush (trace, NULL);
    tpu_line_file_close (trace->file);
    g_hash_table_unref (trace->lanes);
    g_string_free (trace->text, TRUE);
    g_mutex_clear (&trace->lock);
    g_free (trace->path);
    g_free (trace);
  }
  G_UNLOCK (traces);
}

/* Commas lead their lines, so that the file lacks only its last bracket at any time. */
static void
begin_event (GstTpuTrace *trace, const gchar *phase, const gchar *name, guint lane, guint row)
{
  tpu_json_begin_object (g_string_append (trace->text, trace->has_events ? "," : ""), NULL);
  tpu_json_add_text (trace->text, "ph", phase);
  tpu_json_add_unsigned (trace->text, "pid", lane);
  tpu_json_add_unsigned (trace->text, "tid", lane * MAX_ROWS + row);
  tpu_json_add_text (trace->text, "name", name);
  trace->has_events = TRUE;
}

static void
end_event (GstTpuTrace *trace)
{
  tpu_json_end_object (trace->text);
  g_string_append_c (trace->text, '\n');
}

static void
add_title (GstTpuTrace *trace, const gchar *kind, guint lane, guint row, const gchar *title)
{
  begin_event (trace, "M", kind, lane, row);
  tpu_json_begin_object (trace->text, "args");
  tpu_json_add_text (trace->text, "name", title);
  tpu_json_end_object (trace->text);
  end_event (trace);
}

typedef struct {
  guint lane, row;
} Place;

/* Returns: the first row of the lane @kind @name that is free from @start on; it is taken until
 * @end */
static Place
find_place (GstTpuTrace *trace, const gchar *kind, const gchar *name, gint64 start, gint64 end)
{
  g_autofree gchar *title = g_strjoin (" ", kind, name, NULL);
  Lane *lane = g_hash_table_lookup (trace->lanes, title);
  guint row = 0;

  if (!lane) {
    lane = g_new (Lane, 1);
    *lane =
        (Lane){ g_hash_table_size (trace->lanes) + 1, g_array_new (FALSE, TRUE, sizeof (gint64)) };
    g_hash_table_insert (trace->lanes, g_strdup (title), lane);
    add_title (trace, "process_name", lane->id, 0, title);
  }
  while (row < lane->ends->len && row < MAX_ROWS - 1 &&
         g_array_index (lane->ends, gint64, row) > start)
    row++;
  if (row == lane->ends->len) {
    g_array_set_size (lane->ends, row + 1);
    add_title (trace, "thread_name", lane->id, row, title);
  }
  g_array_index (lane->ends, gint64, row) = end;
  return (Place){ lane->id, row };
}

static void
add_span (GstTpuTrace *trace, Place place, const gchar *name, gint64 start, gint64 end,
          const TpuFrameRequest *request)
{
  begin_event (trace, "X", name, place.lane, place.row);
  tpu_json_add_integer (trace->text, "ts", start / 1000);
  tpu_json_add_integer (trace->text, "dur", end / 1000 - start / 1000);
  if (request) {
    tpu_json_begin_object (trace->text, "args");
    tpu_json_add_unsigned (trace->text, "request", request->inference.request);
    tpu_json_add_unsigned (trace->text, "priority", request->inference.priority);
    tpu_json_add_text (trace->text, "model", request->inference.model);
    tpu_json_end_object (trace->text);
  }
  end_event (trace);
}

gboolean
gst_tpu_trace_add_request (GstTpuTrace *trace, const gchar *stream, const TpuFrameRequest *request,
                           GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace->lock);
  const TpuInference *inference = &request->inference;
  Place place = find_place (trace, "stream", stream, inference->created, request->finished);

  if (request->error) {
    add_span (trace, place, tpu_frame_request_was_cancelled (request) ? "skipped" : "failed",
              inference->created, request->finished, request);
    return flush (trace, error);
  }
  add_span (trace, place, "wait", inference->created, request->convert_start, request);
  add_span (trace, place, "convert", request->convert_start,
            request->convert_start + inference->convert_ns, request);
  add_span (trace, place, "device", inference->submitted, inference->completed, request);
  add_span (trace, place, "decode", request->decode_start, request->finished, request);

  for (guint i = 0; i < inference->events->len; i++) {
    const TpuInferenceEvent *event = &g_array_index (inference->events, TpuInferenceEvent, i);
    g_autofree gchar *name = g_strdup_printf ("%s: %s", stream, event->kind);

    add_span (trace,
              find_place (trace, "device", inference->device, event->submitted, event->completed),
              name, event->submitted, event->completed, request);
  }
  return flush (trace, error);
}

/* Written with the next request, so that a run does not wait for the disk. */
static void
add_operator (const gchar *name, gint64 start, gint64 end, gpointer user_data)
{
  GstTpuTrace *trace = user_data;
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace->lock);

  add_span (trace, find_place (trace, "operators", NULL, start, end), name, start, end, NULL);
}

TpuProfiler
gst_tpu_trace_get_profiler (GstTpuTrace *trace)
{
  return (TpuProfiler){ add_operator, trace, (gpointer (*) (gpointer)) gst_tpu_trace_ref,
                        (GDestroyNotify) gst_tpu_trace_unref };
}

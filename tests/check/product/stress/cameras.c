/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpucamerasrc, with a recorder of its packets, is started, paused, flushed, ended and stopped at
 * random, on files and on servers that keep failing. */

#include "gst/tpu-test-element.h"
#include "tpu-test-chance.h"
#include "tpu-test-film.h"
#include "tpu-test-ledger.h"
#include "tpu-test-server.h"
#include "tpu-test-viewer.h"

static const Property properties[] = {
  { "tpucamerasrc", "retry-interval", "1000000|20000000", NEEDED },
  { "tpucamerasrc", "timeout", "500000000|1000000000", NEEDED },
  { "tpucamerasrc", "idle-after", "0|30000000", NEEDED },
  { "tpucamerasrc", "idle-ignore", "0,0,10%,10%|90%,0,10%,10%", 0 },
  { "tpuinfer", "model", "spot|spot-batch", NEEDED },
  { "tpuinfer", "max-rate", "10|30", NEEDED },
  { "tpuinfer", "when-busy", "auto|wait", 0 },
  { "tputrack", "lines", "|gate: 30%,0 30%,100%", 0 },
  { "tpurecord", "pre-roll", "0|100000000", 0 },
  { "tpurecord", "post-roll", "0|100000000", 0 },
  { 0 },
};

/* GStreamer 1.22's souphttpsrc leaks a few bytes of each connection, in a way that no suppression
 * can tell from other leaks. GStreamer's own tracer still finds the objects that are left. */
static gboolean uses_http;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __lsan_is_turned_off (void);

int
__lsan_is_turned_off (void)
{
  return uses_http;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static gchar *
write_film (const gchar *name, const gchar *elements)
{
  g_autoptr (GPtrArray) parts = film_encode (elements, FALSE);
  g_autoptr (GByteArray) file = g_byte_array_new ();

  for (guint i = 0; i < parts->len; i++)
    g_byte_array_append (file, g_bytes_get_data (parts->pdata[i], NULL),
                         g_bytes_get_size (parts->pdata[i]));
  return test_write_file (name, file->data, file->len);
}

static void
take_step (Viewer *viewer)
{
  static const GstState states[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED,
                                     GST_STATE_PLAYING };
  GstElement *pipeline = viewer_get_pipeline (viewer);
  /* libsoup 3.2 can crash if a request is cancelled just as its answer comes. So only files are
   * stopped at random, and HTTP cameras right after a frame. */
  const guint first = uses_http ? 2 : 0;

  switch (roll (10)) {
    case 0:
    case 1:
      for (guint i = 1 + roll (3); i > 0; i--)
        viewer_set_state (viewer, states[first + roll (G_N_ELEMENTS (states) - first)]);
      viewer_set_state (viewer, GST_STATE_PLAYING);
      break;
    case 2:
      viewer_set_state (viewer, states[first + roll (G_N_ELEMENTS (states) - first)]);
      break;
    case 3:
      change_property (pipeline, 0, properties, NULL);
      break;
    case 4:
      viewer_flush (viewer);
      break;
    case 5:
      fail_if (gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
      break;
    case 6:
      if (!uses_http)
        viewer_finish (viewer);
      viewer_set_state (viewer, GST_STATE_PLAYING);
      break;
    default:
      viewer_watch (viewer, 1 + roll (10));
      break;
  }
}

/* Frees the @viewers. Each is last played to the end of its file, or through an outage. */
static void
stress (Viewer *const *viewers, guint count, guint usual_steps)
{
  guint64 n_steps = get_setting ("TEST_STRESS_STEPS", usual_steps);
  LedgerTotals totals;

  for (guint i = 0; i < count; i++)
    choose_properties (viewer_get_pipeline (viewers[i]), 0, properties);
  for (guint64 step = 0; step < n_steps; step++)
    take_step (viewers[roll (count)]);
  for (guint i = 0; !uses_http && i < count; i++)
    viewer_set_state (viewers[i], GST_STATE_READY);
  for (guint i = 0; i < count; i++) {
    viewer_watch (viewers[i], FILM_LENGTH + 1);
    g_print ("%" G_GUINT64_FORMAT " frames, %" G_GUINT64_FORMAT " failures\n",
             viewer_get_count (viewers[i], "frames"), viewer_get_count (viewers[i], "failures"));
    fail_unless_equals_int (viewer_get_count (viewers[i], "reconnections") > 0, uses_http);
    viewer_free (viewers[i]);
  }
  totals = ledger_get_totals ();
  g_print ("%u snapshots, %u clips, %u failed\n", totals.snapshots, totals.clips, totals.failed);
  fail_unless (totals.snapshots > 0 && totals.clips > 0);
}

GST_START_TEST (test_cameras_come_back_and_keep_their_order_whatever_happens)
{
  /* The first sends MJPEG and the others H.264. The last may go idle. */
  Server *servers[3];
  Viewer *viewers[G_N_ELEMENTS (servers)];

  /* No proxy may stand between a camera and its server. */
  g_unsetenv ("http_proxy");
  g_setenv ("GIO_USE_PROXY_RESOLVER", "dummy", TRUE);
  uses_http = TRUE;
  write_spot_models ();
  for (guint i = 0; i < G_N_ELEMENTS (servers); i++) {
    g_autofree gchar *uri = server_get_uri (servers[i] = server_new (i > 0));

    viewers[i] = viewer_new (uri, i == 2);
  }
  stress (viewers, G_N_ELEMENTS (viewers), 60);
  for (guint i = 0; i < G_N_ELEMENTS (servers); i++)
    server_free (servers[i]);
}
GST_END_TEST;

GST_START_TEST (test_files_lose_no_frame_whatever_happens)
{
  g_autofree gchar *jpeg = write_film ("jpeg.mkv", FILM_JPEG " ! matroskamux streamable=true");
  g_autofree gchar *h264 = write_film ("h264.mkv", FILM_H264 " ! matroskamux streamable=true");

  write_spot_models ();
  stress ((Viewer *[]){ viewer_new (jpeg, FALSE), viewer_new (h264, FALSE) }, 2, 40);
}
GST_END_TEST;

TEST_SUITE (cameras, test_cameras_come_back_and_keep_their_order_whatever_happens,
            test_files_lose_no_frame_whatever_happens);

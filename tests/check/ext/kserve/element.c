/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* tpuinfer against mock_server.py, where the model's name chooses the fault. */

#include "gst/tpu-test-element.h"
#include "runtime/tpu-queue.h"

#include <gio/gio.h>

/* Past the test's own, so that waiting for the server fails the test. */
#define NO_TIMEOUT "timeout=3600"

typedef struct {
  GSubprocess *process;
  GDataInputStream *lines;
  guint port;
} Server;

/* Returns: the port, and from then on the batch size of each request that has arrived */
static guint
server_read (Server *server)
{
  g_autofree gchar *line = g_data_input_stream_read_line (server->lines, NULL, NULL, NULL);

  fail_unless (line != NULL);
  return g_ascii_strtoull (line, NULL, 10);
}

static Server
server_start (void)
{
  Server server = { .process = g_subprocess_new (G_SUBPROCESS_FLAGS_STDIN_PIPE |
                                                     G_SUBPROCESS_FLAGS_STDOUT_PIPE,
                                                 NULL, TEST_PYTHON, "-B", TEST_MOCK_SERVER, NULL) };

  server.lines = g_data_input_stream_new (g_subprocess_get_stdout_pipe (server.process));
  server.port = server_read (&server);
  return server;
}

static void
server_stop (Server *server)
{
  g_subprocess_force_exit (server->process);
  g_subprocess_wait (server->process, NULL, NULL);
  g_object_unref (server->lines);
  g_object_unref (server->process);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Server, server_stop)

static gchar *
make_line (const Server *server, const gchar *model, const gchar *properties)
{
  return g_strdup_printf ("tpuinfer model=kserve://127.0.0.1:%u/%s %s", server->port, model,
                          properties);
}

static GstHarness *
remote_harness_new (const Server *server, const gchar *model, const gchar *properties)
{
  g_autofree gchar *line = make_line (server, model, properties);

  return harness_new (line, SMALL_CAPS);
}

GST_START_TEST (test_frames_come_back_in_order)
{
  static const gchar *const models[] = { "plain", "chunked", "closing" };
  g_auto (Server) server = server_start ();

  for (guint i = 0; i < G_N_ELEMENTS (models); i++) {
    g_autoptr (GstHarness) h = remote_harness_new (&server, models[i], "batch-size=3");

    push_small_frames (h, 1, 20);
    for (guint frame = 1; frame <= 20; frame++)
      assert_next_frame (h, frame, GST_TPU_STATUS_DONE);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_bad_reply_fails_its_frame)
{
  static const gchar *const cases[][2] = {
    { "short", "reply is short: it has 11 bytes" },
    { "cut", "reply is short" },
    { "oversized", "reply is oversized: it has 13 bytes" },
    { "endless", "reply is oversized" },
    { "garbled", "reply is malformed" },
    { "empty", "reply is short" },
    { "reshaped", "FP32 [1,4], but its metadata said FP32 [-1,3]" },
    { "textual", "binary_tensor_data" },
    { "broken", "HTTP 500: out of memory" },
    { "expired", "HTTP 503" },
    { "too-large", "(HTTP 413). Raise the limit on request bodies" },
    { "hung-up", "connection failed" },
  };
  g_auto (Server) server = server_start ();

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = remote_harness_new (&server, cases[i][0], "decoder=none");
    g_autofree gchar *warning = NULL;

    for (guint frame = 0; frame < 2; frame++) {
      push_small_frames (h, frame, 1);
      assert_next_frame (h, frame, GST_TPU_STATUS_FAILED);
    }
    warning = wait_for_message (h, GST_MESSAGE_WARNING);
    assert_contains (warning, cases[i][1]);
    assert_contains (warning, "on the server 127.0.0.1:");
  }
}
GST_END_TEST;

GST_START_TEST (test_errors_at_the_start)
{
  static const gchar *const cases[][3] = {
    { "unknown", "", "unknown there (HTTP 404: no such model)" },
    { "loading", "", "not ready" },
    { "bad-metadata", "", "metadata is malformed" },
    { "huge-metadata", "", "oversized" },
    { "m", "device=cpu", "device=auto" },
    { "m", "options=token=abc", "token-file, ca-file" },
    { "m", "options=timeout=soon", "seconds" },
    { "m", "options=token-file=/", "not a regular file" },
    { "m/", "outputs=nope", "'scores'" },
  };
  g_auto (Server) server = server_start ();

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line = make_line (&server, cases[i][0], cases[i][1]);

    assert_start_fails (line, cases[i][2], NULL);
  }
}
GST_END_TEST;

GST_START_TEST (test_setting_the_model_again_follows_a_server_that_has_another)
{
  g_auto (Server) server = server_start ();
  g_autoptr (GstHarness) h = remote_harness_new (&server, "replaced", "decoder=none");
  g_autofree gchar *address = NULL;

  push_small_frames (h, 0, 1);
  assert_next_frame (h, 0, GST_TPU_STATUS_FAILED);
  g_object_get (find_element (h, "tpuinfer"), "model", &address, NULL);
  g_object_set (find_element (h, "tpuinfer"), "model", address, NULL);
  g_free (wait_for_message (h, GST_MESSAGE_ELEMENT));
  push_small_frames (h, 1, 1);
  assert_next_frame (h, 1, GST_TPU_STATUS_DONE);
}
GST_END_TEST;

GST_START_TEST (test_null_waits_for_no_reply)
{
  g_auto (Server) server = server_start ();
  g_autoptr (GstHarness) h =
      remote_harness_new (&server, "silent", "decoder=none instances=2 options=" NO_TIMEOUT);

  push_small_frames (h, 0, 5);
  server_read (&server);
  server_read (&server);
  fail_unless_equals_int (gst_element_set_state (h->element, GST_STATE_NULL),
                          GST_STATE_CHANGE_SUCCESS);
  fail_unless_equals_int (gst_harness_buffers_received (h), 0);
  fail_if (has_message (h, GST_MESSAGE_WARNING));
}
GST_END_TEST;

GST_START_TEST (test_null_ends_the_wait_of_the_start)
{
  g_auto (Server) server = server_start ();

  /* One never answers the trial run, and the other never says what the model is. */
  for (guint i = 0; i < 2; i++) {
    g_autofree gchar *line = make_line (&server, i ? "mute" : "silent", "options=" NO_TIMEOUT);
    GstElement *element = element_new (line);

    fail_unless_equals_int (gst_element_set_state (element, GST_STATE_PLAYING),
                            GST_STATE_CHANGE_SUCCESS);
    server_read (&server);
    stop_and_wait_for_free (element);
  }
}
GST_END_TEST;

static TpuModel *
open_model (const Server *server, const gchar *name)
{
  g_autofree gchar *address = g_strdup_printf ("kserve://127.0.0.1:%u/%s", server->port, name);

  return tpu_model_open_source (&(TpuSource){ address, .address = address },
                                &(TpuModelSettings){ .instances = 1, .options = NO_TIMEOUT }, NULL);
}

static gboolean
fill (TpuRequest *request, gpointer filled, GError **error)
{
  const TpuLayer layer = { .name = "image",
                           .type = TPU_TYPE_UINT8,
                           .shape = { 4, { 1, 8, 8, 3 } } };
  g_autoptr (TpuTensor) tensor = tpu_tensor_new (NULL, &layer, NULL, NULL);

  memset (tensor->data, 0, tensor->size);
  if (filled)
    g_async_queue_push (filled, request);
  return tpu_request_add_input (request, "image", tensor, error);
}

/* @filled (nullable) gets an item when a worker has taken the request. */
static void
submit (TpuModel *model, TpuQueue *queue, guint batch_size, GAsyncQueue *filled)
{
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  tpu_request_add_output (request, "scores", NULL, NULL);
  tpu_request_set_fill (request, fill, filled);
  tpu_request_set_gathering (request, batch_size, G_MAXINT64);
  fail_unless (tpu_queue_submit (queue, request, NULL, NULL, NULL));
}

GST_START_TEST (test_a_client_leaves_a_shared_batch_without_waiting)
{
  g_auto (Server) server = server_start ();
  g_autoptr (TpuModel) model = open_model (&server, "silent");
  g_autoptr (TpuQueue) staying = tpu_queue_new (model, 0, NULL);
  TpuQueue *leaving = tpu_queue_new (model, 0, NULL);

  submit (model, staying, 2, NULL);
  submit (model, leaving, 2, NULL);
  fail_unless_equals_int (server_read (&server), 2);
  tpu_queue_free (leaving);
  fail_unless_equals_int (server_read (&server), 1);
}
GST_END_TEST;

GST_START_TEST (test_a_client_leaves_the_line_for_a_connection_without_waiting)
{
  g_auto (Server) server = server_start ();
  g_autoptr (GAsyncQueue) filled = g_async_queue_new ();
  g_autoptr (TpuModel) model = open_model (&server, "silent");
  g_autoptr (TpuQueue) staying = tpu_queue_new (model, 0, NULL);
  TpuQueue *leaving = tpu_queue_new (model, 0, NULL);

  submit (model, staying, 1, NULL);
  server_read (&server);
  submit (model, leaving, 1, filled);
  g_async_queue_pop (filled);
  tpu_queue_free (leaving);

  /* The next to arrive is this batch, and not the request that left. */
  tpu_queue_cancel (staying);
  submit (model, staying, 2, NULL);
  submit (model, staying, 2, NULL);
  fail_unless_equals_int (server_read (&server), 2);
}
GST_END_TEST;

GST_START_TEST (test_urgent_requests_do_not_wait_for_the_backgrounds_connections)
{
  g_auto (Server) server = server_start ();
  g_autoptr (TpuModel) model = open_model (&server, "silent");
  g_autoptr (TpuQueue) background = tpu_queue_new (model, 1, NULL);
  g_autoptr (TpuQueue) urgent = tpu_queue_new (model, 0, NULL);

  submit (model, background, 1, NULL);
  fail_unless_equals_int (server_read (&server), 1);
  submit (model, background, 1, NULL);
  submit (model, urgent, 2, NULL);
  submit (model, urgent, 2, NULL);
  fail_unless_equals_int (server_read (&server), 2);
}
GST_END_TEST;

GST_START_TEST (test_marks_time_the_round_trips)
{
  g_auto (Server) server = server_start ();
  g_autoptr (TpuModel) model = open_model (&server, "plain");
  g_autoptr (TpuQueue) queue = tpu_queue_new (model, 0, NULL);
  g_autoptr (TpuMark) from = tpu_queue_place_mark (queue, NULL), to = NULL;

  submit (model, queue, 1, NULL);
  to = tpu_queue_place_mark (queue, NULL);
  fail_unless (tpu_mark_get_device_time (from, to) > 0);
  fail_unless (tpu_mark_get_device_time (from, to) <= tpu_mark_wait (to) - tpu_mark_wait (from));
  fail_unless (tpu_device_get_busy_time (tpu_model_get_devices (model)->pdata[0]) > 0);
}
GST_END_TEST;

static GstHarness *
gated_camera_new (const Server *server, const gchar *properties)
{
  g_autofree gchar *line = make_line (server, "gated decoder=none instances=1", properties);

  return live_harness_new (line);
}

static void
server_allow_reply (Server *server)
{
  fail_unless_equals_int (
      g_output_stream_write (g_subprocess_get_stdin_pipe (server->process), "\n", 1, NULL, NULL),
      1);
}

GST_START_TEST (test_a_camera_sends_only_its_newest_frame_and_counts_the_rest)
{
  g_auto (Server) server = server_start ();
  g_autoptr (GstHarness) h = gated_camera_new (&server, "options=" NO_TIMEOUT);
  g_autoptr (GstStructure) stats = NULL;
  guint64 done, skipped, round_trip;

  push_small_frames (h, 0, 1);
  server_read (&server);
  push_small_frames (h, 1, 4);
  server_allow_reply (&server);
  server_allow_reply (&server);
  for (guint i = 0; i < 5; i++)
    assert_next_frame (h, i, i % 4 ? GST_TPU_STATUS_SKIPPED : GST_TPU_STATUS_DONE);

  g_object_get (find_element (h, "tpuinfer"), "stats", &stats, NULL);
  fail_unless (gst_structure_get (stats, "done", G_TYPE_UINT64, &done, "skipped", G_TYPE_UINT64,
                                  &skipped, "device-p50", G_TYPE_UINT64, &round_trip, NULL));
  fail_unless (done == 2 && skipped == 3 && round_trip > 0);
}
GST_END_TEST;

GST_START_TEST (test_video_flows_past_a_slow_server_and_its_reply_rides_on_a_later_frame)
{
  g_auto (Server) server = server_start ();
  g_autoptr (GstHarness) h = gated_camera_new (&server, "max-frames=1 options=" NO_TIMEOUT);
  g_autoptr (GstBuffer) carrier = NULL;

  push_small_frames (h, 1, 1);
  server_read (&server);
  push_small_frames (h, 2, 39);
  for (guint frame = 1; frame <= 40; frame++)
    assert_next_frame (h, frame, GST_TPU_STATUS_SKIPPED);

  /* Once the next request has arrived, the first has been called back. */
  server_allow_reply (&server);
  server_read (&server);
  carrier = gst_harness_push_and_pull (h, small_frame_new (41));
  fail_unless_equals_int (get_inference (carrier, 0).status, GST_TPU_STATUS_LATE);
  fail_unless_equals_uint64 (get_inference (carrier, 0).pts, FRAME_TIME);
}
GST_END_TEST;

TEST_SUITE (kserve_element, test_frames_come_back_in_order, test_a_bad_reply_fails_its_frame,
            test_errors_at_the_start,
            test_setting_the_model_again_follows_a_server_that_has_another,
            test_null_waits_for_no_reply, test_null_ends_the_wait_of_the_start,
            test_a_client_leaves_a_shared_batch_without_waiting,
            test_a_client_leaves_the_line_for_a_connection_without_waiting,
            test_urgent_requests_do_not_wait_for_the_backgrounds_connections,
            test_marks_time_the_round_trips,
            test_a_camera_sends_only_its_newest_frame_and_counts_the_rest,
            test_video_flows_past_a_slow_server_and_its_reply_rides_on_a_later_frame)

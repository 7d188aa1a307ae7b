/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Requests, batches, the three ways to run, cancelling, and marks. */

#include "base/tpu-clock.h"
#include "tpu-test-client.h"

static const TpuModelSettings one_instance = { .instances = 1, .threads = 1 };

static void
assert_refused (TpuQueue *queue, TpuRequest *request, const gchar *part)
{
  g_autoptr (GError) error = NULL;

  fail_if (tpu_queue_submit (queue, request, NULL, NULL, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_REQUEST));
  assert_contains (error->message, part);
  tpu_request_unref (request);
}

GST_START_TEST (test_synchronous_run_binds_the_input_and_is_timed)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  g_autoptr (TpuTensor) input = input_new (model, 42);
  g_autoptr (TpuRequest) request = request_new (model, 0, 0);
  const TpuTiming *timing = tpu_request_get_timing (request);
  const TpuEvent *event;

  fail_unless (tpu_request_add_input (request, "image", input, NULL));
  fail_unless (tpu_queue_run (queue, request, NULL));
  fail_unless_equals_int (get_output_tag (request, 0), 42);
  fail_unless (mock_wait_for_run (0).input == input->data);

  fail_unless (0 < timing->created && timing->created <= timing->submitted);
  fail_unless (timing->submitted < timing->completed && timing->completed <= tpu_now ());
  fail_unless_equals_int64 (timing->device_ns, timing->completed - timing->submitted);
  fail_unless_equals_string (tpu_device_get_id (timing->device), "cpu");
  fail_unless_equals_int (timing->events->len, 1);
  event = &g_array_index (timing->events, TpuEvent, 0);
  fail_unless (event->kind == TPU_EVENT_INFERENCE && event->submitted == timing->submitted);
}
GST_END_TEST;

typedef struct {
  TpuTensor *input;
  GThread *thread;
} Witness;

static gboolean
note_thread (TpuRequest *request, gpointer user_data, GError **error)
{
  Witness *witness = user_data;

  witness->thread = g_thread_self ();
  return tpu_request_add_input (request, "image", witness->input, error);
}

GST_START_TEST (test_only_an_urgent_synchronous_run_stays_on_its_thread)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  g_autoptr (TpuTensor) input = input_new (model, 42);

  for (guint priority = 0; priority < 2; priority++) {
    g_autoptr (TpuRequest) request = request_new (model, 0, 0);
    Witness witness = { input, NULL };

    fail_unless (tpu_queue_set_priority (queue, priority, NULL));
    tpu_request_set_fill (request, note_thread, &witness);
    fail_unless (tpu_queue_run (queue, request, NULL));
    fail_unless_equals_int (get_output_tag (request, 0), 42);
    fail_unless_equals_int (witness.thread == g_thread_self (), priority == 0);
  }
}
GST_END_TEST;

GST_START_TEST (test_incomplete_and_misfit_requests_are_refused)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  const TpuSignature *signature = tpu_model_get_signature (model);
  g_autoptr (TpuTensor) small = tpu_tensor_new (NULL, (TpuLayer *) signature->inputs->data,
                                                &(TpuShape){ 4, { 1, 2, 2, 3 } }, NULL);
  g_autoptr (TpuTensor) output =
      tpu_tensor_new (NULL, (TpuLayer *) signature->outputs->data, NULL, NULL);
  g_autoptr (GError) error = NULL;
  TpuRequest *request = request_new (model, 0, 0);

  fail_if (tpu_request_add_input (request, "picture", small, &error));
  assert_contains (error->message, "no input 'picture'. Its inputs are: 'image' uint8 [1,8,8,3]");
  assert_refused (queue, request, "0 tensors for 'image'");
  assert_refused (queue, tpu_request_new (model), "no output");

  request = request_new (model, 0, 0);
  tpu_request_add_input (request, "image", small, NULL);
  assert_refused (queue, request, "[1,8,8,3], but the request gives it uint8 [1,2,2,3]");

  request = request_new (model, 0, 2);
  tpu_request_add_output (request, "scores", output, NULL);
  assert_refused (queue, request, "1 tensors for 'scores', but needs 2");
  fail_unless_equals_int (mock_count_runs (), 0);
}
GST_END_TEST;

GST_START_TEST (test_callers_memory_is_used_however_it_is_aligned)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  const TpuSignature *signature = tpu_model_get_signature (model);
  const TpuLayer *layer = (TpuLayer *) signature->inputs->data;
  guint8 pixels[MOCK_SIDE * MOCK_SIDE * 3] = { 51, 102 };
  gfloat scores[3] = { 0 };
  g_autoptr (TpuTensor) input =
      tpu_tensor_new_wrapped (layer, NULL, pixels, sizeof pixels, NULL, NULL, NULL);
  g_autoptr (TpuTensor) output = tpu_tensor_new_wrapped (
      (TpuLayer *) signature->outputs->data, NULL, scores, sizeof scores, NULL, NULL, NULL);
  g_autoptr (TpuRequest) request = tpu_request_new (model);
  g_autoptr (GError) error = NULL;

  tpu_request_add_input (request, "image", input, NULL);
  tpu_request_add_output (request, "scores", output, NULL);
  fail_unless (tpu_queue_run (queue, request, NULL));
  fail_unless ((guintptr) mock_wait_for_run (0).input % TPU_TENSOR_ALIGN == 0);
  assert_near (scores[0], 0.2, 1e-6);
  assert_near (scores[1], 0.4, 1e-6);

  fail_if (tpu_tensor_new_wrapped (layer, NULL, pixels, 100, NULL, NULL, &error));
  assert_contains (error->message, "needs 192 bytes, but was given 100");
}
GST_END_TEST;

GST_START_TEST (test_only_the_outputs_added_are_computed)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("echo", &one_instance, &model);
  g_autoptr (TpuTensor) input = input_new (model, 7);
  g_autoptr (TpuRequest) request = tpu_request_new (model);

  tpu_request_add_input (request, "image", input, NULL);
  tpu_request_add_output (request, "echo", NULL, NULL);
  fail_unless (tpu_queue_run (queue, request, NULL));
  fail_if (mock_wait_for_run (0).wants_scores);
  fail_if (tpu_request_get_output (request, "scores", 0));
  fail_unless_equals_int (*(guint8 *) tpu_request_get_output (request, "echo", 0)->data, 7);
}
GST_END_TEST;

GST_START_TEST (test_a_batch_takes_as_few_calls_as_the_model_allows)
{
  static const struct {
    const gchar *words;
    guint calls, batch;
  } cases[] = { { "", 6, 1 }, { "batch", 1, 6 }, { "four", 2, 4 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TpuModel) model = NULL;
    g_autoptr (TpuQueue) queue = open_queue (cases[i].words, &one_instance, &model);
    g_autoptr (TpuRequest) request = request_new (model, 10, 6);
    guint before = mock_count_runs ();

    fail_unless (tpu_queue_run (queue, request, NULL));
    fail_unless_equals_int (mock_count_runs () - before, cases[i].calls);
    fail_unless_equals_int (mock_wait_for_run (before).batch, cases[i].batch);
    fail_unless_equals_int (tpu_request_get_timing (request)->events->len, cases[i].calls);
    for (guint element = 0; element < 6; element++)
      fail_unless_equals_int (get_output_tag (request, element), 10 + element);
  }
}
GST_END_TEST;

GST_START_TEST (test_a_batch_is_gathered_across_queues)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) first = open_queue ("batch", &one_instance, &model);
  g_autoptr (TpuQueue) second = tpu_queue_new (model, 0, NULL);
  TpuRequest *requests[3];

  for (guint i = 0; i < 3; i++) {
    requests[i] = request_new (model, 20 + i, 1);
    tpu_request_set_gathering (requests[i], 3, G_MAXINT64);
    submit (i == 1 ? second : first, requests[i]);
  }
  for (guint i = 0; i < 3; i++) {
    fail_unless_equals_int (wait_for_done (requests[i]), -1);
    fail_unless_equals_int (get_output_tag (requests[i], 0), 20 + i);
    tpu_request_unref (requests[i]);
  }
  fail_unless_equals_int (mock_count_runs (), 1);
}
GST_END_TEST;

GST_START_TEST (test_a_part_filled_batch_starts_at_its_deadline_or_on_sync)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("batch", &one_instance, &model);
  g_autoptr (TpuRequest) timed = request_new (model, 1, 1);
  g_autoptr (TpuRequest) patient = request_new (model, 2, 1);
  gint64 deadline = tpu_now () + 5 * TPU_MILLISECOND;

  tpu_request_set_gathering (timed, 4, deadline);
  fail_unless (tpu_queue_run (queue, timed, NULL));
  fail_unless (tpu_request_get_timing (timed)->submitted >= deadline);

  tpu_request_set_gathering (patient, 4, G_MAXINT64);
  submit (queue, patient);
  tpu_queue_sync (queue);
  fail_unless_equals_int (get_output_tag (patient, 0), 2);
}
GST_END_TEST;

typedef struct {
  TpuModel *model;
  GAsyncQueue *filled;
  guint8 tag;
} Filler;

static gboolean
fill (TpuRequest *request, gpointer user_data, GError **error)
{
  Filler *filler = user_data;
  g_autoptr (TpuTensor) input = input_new (filler->model, filler->tag);

  g_async_queue_push (filler->filled, filler);
  return filler->tag == 0 || tpu_request_add_input (request, "image", input, error);
}

static TpuRequest *
submit_filled (TpuQueue *queue, Filler *filler)
{
  TpuRequest *request = request_new (filler->model, 0, 0);

  tpu_request_set_fill (request, fill, filler);
  submit (queue, request);
  return request;
}

GST_START_TEST (test_a_request_is_filled_only_when_sure_to_run)
{
  g_autoptr (GAsyncQueue) filled = g_async_queue_new ();
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  Filler fillers[] = { { model, filled, 1 }, { model, filled, 2 }, { model, filled, 0 } };
  g_autoptr (TpuRequest) runs = NULL, withdrawn = NULL, left_empty = NULL;

  mock_hold ();
  runs = submit_filled (queue, &fillers[0]);
  withdrawn = submit_filled (queue, &fillers[1]);
  left_empty = submit_filled (queue, &fillers[2]);
  mock_wait_for_run (0);
  fail_if (tpu_queue_withdraw (queue, runs));
  fail_unless (tpu_queue_withdraw (queue, withdrawn));
  mock_allow_all ();
  tpu_queue_sync (queue);

  fail_unless_equals_int (get_output_tag (runs, 0), 1);
  fail_unless_equals_int (wait_for_done (withdrawn), TPU_ERROR_CANCELLED);
  fail_unless_equals_int (wait_for_done (left_empty), TPU_ERROR_REQUEST);
  fail_unless (g_async_queue_pop (filled) == &fillers[0] &&
               g_async_queue_pop (filled) == &fillers[2]);
  fail_unless_equals_int (g_async_queue_length (filled), 0);
}
GST_END_TEST;

GST_START_TEST (test_input_threads_fill_while_the_instance_runs)
{
  g_autoptr (GAsyncQueue) filled = g_async_queue_new ();
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .input_threads = 2 }, &model);
  Filler filler = { model, filled, 1 };

  mock_hold ();
  for (guint i = 0; i < 3; i++)
    tpu_request_unref (submit_filled (queue, &filler));
  for (guint i = 0; i < 3; i++)
    g_async_queue_pop (filled);
  mock_wait_for_run (0);
  fail_unless_equals_int (mock_count_runs (), 1);
  mock_allow_all ();
  tpu_queue_sync (queue);
  fail_unless_equals_int (mock_count_runs (), 3);
}
GST_END_TEST;

static void
wait_in_callback (TpuRequest *request, const GError *error, gpointer gate)
{
  g_async_queue_pop (gate);
}

GST_START_TEST (test_requests_that_are_filled_ahead_still_run_in_order)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .input_threads = 4 }, &model);

  for (guint i = 0; i < 200; i++)
    submit_tag (queue, model, i);
  for (guint i = 0; i < 200; i++)
    fail_unless_equals_int (mock_wait_for_run (i).tags[0], i);
}
GST_END_TEST;

GST_START_TEST (test_output_threads_call_back_while_the_instance_runs)
{
  g_autoptr (GAsyncQueue) gate = g_async_queue_new ();
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .output_threads = 1 }, &model);
  g_autoptr (TpuRequest) slow = request_new (model, 1, 1);
  g_autoptr (TpuRequest) next = request_new (model, 2, 1);

  fail_unless (tpu_queue_submit (queue, slow, wait_in_callback, gate, NULL));
  fail_unless (tpu_queue_run (queue, next, NULL));
  fail_unless_equals_int (get_output_tag (next, 0), 2);
  g_async_queue_push (gate, gate);
}
GST_END_TEST;

GST_START_TEST (test_cancel_completes_each_request_once_and_spares_other_queues)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  g_autoptr (TpuQueue) other = tpu_queue_new (model, 0, NULL);
  g_autoptr (TpuRequest) spared = request_new (model, 9, 1);
  TpuRequest *requests[4];

  mock_hold ();
  for (guint i = 0; i < 4; i++)
    submit (queue, requests[i] = request_new (model, i, 1));
  mock_wait_for_run (0);
  submit (other, spared);
  tpu_queue_cancel (queue);
  tpu_queue_sync (queue);
  for (guint i = 0; i < 4; i++) {
    fail_unless_equals_int (count_done (requests[i]), 1);
    fail_unless_equals_int (wait_for_done (requests[i]), TPU_ERROR_CANCELLED);
    tpu_request_unref (requests[i]);
  }
  mock_allow (9, FALSE);
  fail_unless_equals_int (wait_for_done (spared), -1);
}
GST_END_TEST;

GST_START_TEST (test_a_client_leaves_a_shared_call_that_never_ends)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) staying = open_queue ("batch", &one_instance, &model);
  g_autoptr (TpuRequest) spared = request_new (model, 1, 1), dropped = request_new (model, 2, 1);
  TpuQueue *leaving = tpu_queue_new (model, 0, NULL);

  mock_hold ();
  tpu_request_set_gathering (spared, 2, G_MAXINT64);
  tpu_request_set_gathering (dropped, 2, G_MAXINT64);
  submit (staying, spared);
  submit (leaving, dropped);
  fail_unless_equals_int (mock_wait_for_run (0).batch, 2);
  tpu_queue_free (leaving);
  fail_unless_equals_int (wait_for_done (dropped), TPU_ERROR_CANCELLED);

  fail_unless_equals_int (mock_wait_for_run (1).batch, 1);
  mock_allow_all ();
  fail_unless_equals_int (wait_for_done (spared), -1);
  fail_unless_equals_int (get_output_tag (spared, 0), 1);
}
GST_END_TEST;

GST_START_TEST (test_a_client_leaves_the_line_behind_a_run_that_never_ends)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) staying =
      open_queue ("", &(TpuModelSettings){ .instances = 1, .input_threads = 1 }, &model);
  g_autoptr (TpuRequest) filled_ahead = request_new (model, 2, 1);
  TpuQueue *leaving = tpu_queue_new (model, 0, NULL);

  mock_hold ();
  submit_tag (staying, model, 1);
  mock_wait_for_run (0);
  submit (leaving, filled_ahead);
  fail_if (tpu_queue_is_waiting (leaving, filled_ahead));
  tpu_queue_free (leaving);
  fail_unless_equals_int (wait_for_done (filled_ahead), TPU_ERROR_CANCELLED);
  fail_unless_equals_int (mock_count_runs (), 1);
}
GST_END_TEST;

GST_START_TEST (test_a_failed_run_fails_its_request_alone)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  g_autoptr (TpuRequest) bad = request_new (model, 1, 3);
  g_autoptr (TpuRequest) good = request_new (model, 5, 1);
  g_autoptr (GError) error = NULL;

  mock_allow (2, TRUE);
  fail_if (tpu_queue_run (queue, bad, &error));
  assert_contains (error->message, "told to fail");
  fail_if (tpu_request_get_output (bad, "scores", 0));
  fail_unless (tpu_queue_run (queue, good, NULL));
  fail_unless_equals_int (mock_count_runs (), 3);
}
GST_END_TEST;

GST_START_TEST (test_two_marks_give_the_device_time_between_them)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue (
      "", &(TpuModelSettings){ .instances = 2, .threads = 1, .devices = "mock:0" }, &model);
  g_autoptr (TpuRequest) before = request_new (model, 1, 1), inside = request_new (model, 2, 2);
  g_autoptr (TpuMark) from = NULL, to = NULL;

  mock_hold ();
  submit (queue, before);
  from = tpu_queue_place_mark (queue, NULL);
  submit (queue, inside);
  to = tpu_queue_place_mark (queue, NULL);
  submit_tag (queue, model, 4);

  /* Out of order, and with the last request still running. */
  mock_allow (2, FALSE);
  mock_allow (3, FALSE);
  wait_for_done (inside);
  mock_allow (1, FALSE);
  fail_unless_equals_int64 (tpu_mark_get_device_time (from, to),
                            tpu_request_get_timing (inside)->device_ns);
  fail_unless_equals_int64 (tpu_mark_wait (to), tpu_request_get_timing (before)->completed);
}
GST_END_TEST;

GST_START_TEST (test_marks_run_out_and_come_back)
{
  g_autoptr (TpuModel) model = NULL;
  g_autoptr (TpuQueue) queue = open_queue ("", &one_instance, &model);
  g_autoptr (GError) error = NULL;
  TpuMark *mark = NULL;

  for (guint i = 0; i < TPU_MAX_MARKS; i++)
    fail_unless (mark = tpu_queue_place_mark (queue, NULL));
  fail_if (tpu_queue_place_mark (queue, &error));
  fail_unless (g_error_matches (error, TPU_ERROR, TPU_ERROR_LIMIT));
  tpu_mark_release (mark);
  fail_unless (tpu_queue_place_mark (queue, NULL));
}
GST_END_TEST;

static gint n_live_inputs;

static void
release_input (gpointer pooled)
{
  tpu_tensor_unref (pooled);
  g_atomic_int_add (&n_live_inputs, -1);
}

/* As request_new(), with inputs that n_live_inputs counts. */
static TpuRequest *
counted_request_new (TpuModel *model, guint8 tag, guint count)
{
  TpuRequest *request = request_new (model, tag, 0);

  for (guint i = 0; i < count; i++) {
    TpuTensor *pooled = input_new (model, tag + i);
    g_autoptr (TpuTensor) input =
        tpu_tensor_new_wrapped (&pooled->layer, NULL, pooled->data, pooled->size + TPU_TENSOR_ALIGN,
                                release_input, pooled, NULL);

    g_atomic_int_inc (&n_live_inputs);
    fail_unless (tpu_request_add_input (request, "image", input, NULL));
  }
  return request;
}

GST_START_TEST (test_random_use_completes_every_request_once)
{
  for (guint seed = 0; seed < 6; seed++) {
    g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
    g_autoptr (GPtrArray) requests =
        g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_request_unref);
    g_autoptr (TpuModel) model =
        open_model (seed % 2 ? "batch" : "",
                    &(TpuModelSettings){ .instances = 1 + seed % 3, .devices = "cpu,mock:0" });
    TpuQueue *queues[4];

    for (guint i = 0; i < 4; i++)
      queues[i] = tpu_queue_new (model, i % 3, NULL);
    for (guint i = 0; i < 300; i++) {
      TpuQueue *queue = queues[g_rand_int_range (rng, 0, 4)];
      TpuRequest *request = counted_request_new (model, i % 200, g_rand_int_range (rng, 1, 4));
      guint action = g_rand_int_range (rng, 0, 20);

      tpu_request_set_gathering (request, g_rand_int_range (rng, 1, 4),
                                 tpu_now () + TPU_MILLISECOND);
      g_ptr_array_add (requests, request);
      submit (queue, request);
      if (action == 0)
        tpu_queue_cancel (queue);
      else if (action == 1)
        tpu_queue_withdraw (queue, request);
      else if (action == 2)
        fail_unless (tpu_queue_set_priority (queue, g_rand_int_range (rng, 0, 3), NULL));
      else if (action == 3)
        tpu_queue_sync (queue);
    }
    for (guint i = 0; i < 4; i++)
      tpu_queue_free (queues[i]);
    for (guint i = 0; i < requests->len; i++) {
      fail_unless_equals_int (count_done (requests->pdata[i]), 1);
      if (wait_for_done (requests->pdata[i]) != TPU_ERROR_CANCELLED)
        fail_unless_equals_int (get_output_tag (requests->pdata[i], 0), i % 200);
    }
    g_ptr_array_set_size (requests, 0);
    fail_unless_equals_int (g_atomic_int_get (&n_live_inputs), 0);
  }
}
GST_END_TEST;

TEST_SUITE (
    requests, test_synchronous_run_binds_the_input_and_is_timed,
    test_only_an_urgent_synchronous_run_stays_on_its_thread,
    test_incomplete_and_misfit_requests_are_refused,
    test_callers_memory_is_used_however_it_is_aligned, test_only_the_outputs_added_are_computed,
    test_a_batch_takes_as_few_calls_as_the_model_allows, test_a_batch_is_gathered_across_queues,
    test_a_part_filled_batch_starts_at_its_deadline_or_on_sync,
    test_a_request_is_filled_only_when_sure_to_run, test_input_threads_fill_while_the_instance_runs,
    test_requests_that_are_filled_ahead_still_run_in_order,
    test_output_threads_call_back_while_the_instance_runs,
    test_cancel_completes_each_request_once_and_spares_other_queues,
    test_a_client_leaves_a_shared_call_that_never_ends,
    test_a_client_leaves_the_line_behind_a_run_that_never_ends,
    test_a_failed_run_fails_its_request_alone, test_two_marks_give_the_device_time_between_them,
    test_marks_run_out_and_come_back, test_random_use_completes_every_request_once);

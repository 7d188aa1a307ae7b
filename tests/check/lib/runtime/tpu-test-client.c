/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-test-client.h"

#include <sched.h>

typedef struct {
  guint64 id;
  gint code;
} Done;

static GMutex lock;
static GCond changed;
static GArray *done;

void
keep_to_one_core (void)
{
  cpu_set_t one;

  CPU_ZERO (&one);
  CPU_SET (sched_getcpu (), &one);
  fail_unless (sched_setaffinity (0, sizeof one, &one) == 0);
}

TpuModel *
open_model (const gchar *words, const TpuModelSettings *settings)
{
  g_autofree gchar *text = g_strconcat ("MOCK ", words, NULL);
  g_autoptr (GBytes) bytes = g_bytes_new (text, strlen (text));
  g_autoptr (GError) error = NULL;
  TpuModel *model;

  mock_install ();
  model = tpu_model_open_source (&(TpuSource){ "test.mock", .bytes = bytes }, settings, &error);
  assert_no_error (error);
  return model;
}

TpuQueue *
open_queue (const gchar *words, const TpuModelSettings *settings, TpuModel **model)
{
  *model = open_model (words, settings);
  return tpu_queue_new (*model, settings->priority, NULL);
}

TpuTensor *
input_new (TpuModel *model, guint8 tag)
{
  TpuTensor *tensor = tpu_tensor_new (tpu_model_get_tensor_pool (model),
                                      (TpuLayer *) tpu_model_get_signature (model)->inputs->data,
                                      &(TpuShape){ 4, { 1, MOCK_SIDE, MOCK_SIDE, 3 } }, NULL);

  memset (tensor->data, tag, tensor->size);
  return tensor;
}

TpuRequest *
request_new (TpuModel *model, guint8 tag, guint count)
{
  TpuRequest *request = tpu_request_new (model);

  for (guint i = 0; i < count; i++) {
    g_autoptr (TpuTensor) input = input_new (model, tag + i);

    fail_unless (tpu_request_add_input (request, "image", input, NULL));
  }
  fail_unless (tpu_request_add_output (request, "scores", NULL, NULL));
  return request;
}

static void
on_done (TpuRequest *request, const GError *error, gpointer user_data)
{
  Done record = { tpu_request_get_id (request), error ? error->code : -1 };

  g_mutex_lock (&lock);
  g_array_append_val (done, record);
  g_cond_broadcast (&changed);
  g_mutex_unlock (&lock);
}

void
submit (TpuQueue *queue, TpuRequest *request)
{
  g_autoptr (GError) error = NULL;

  if (!done)
    done = g_array_new (FALSE, FALSE, sizeof (Done));
  tpu_queue_submit (queue, request, on_done, NULL, &error);
  assert_no_error (error);
}

void
submit_tag (TpuQueue *queue, TpuModel *model, guint8 tag)
{
  g_autoptr (TpuRequest) request = request_new (model, tag, 1);

  submit (queue, request);
}

static guint
find_done (TpuRequest *request, gint *code)
{
  guint count = 0;

  for (guint i = 0; i < done->len; i++) {
    if (g_array_index (done, Done, i).id == tpu_request_get_id (request)) {
      *code = g_array_index (done, Done, i).code;
      count++;
    }
  }
  return count;
}

gint
wait_for_done (TpuRequest *request)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  gint code = 0;

  while (find_done (request, &code) == 0)
    g_cond_wait (&changed, &lock);
  return code;
}

guint
count_done (TpuRequest *request)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  gint code;

  return find_done (request, &code);
}

guint
get_output_tag (TpuRequest *request, guint element)
{
  const TpuTensor *scores = tpu_request_get_output (request, "scores", element);

  fail_unless (scores != NULL && scores->size == 3 * sizeof (gfloat));
  return lroundf (*(gfloat *) scores->data * 255);
}

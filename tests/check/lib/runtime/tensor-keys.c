/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a pooled tensor remembers of its content. */

#include "runtime/tpu-tensor.h"
#include "support/tpu-test.h"

static const TpuLayer layer = { .name = "in", .type = TPU_TYPE_UINT8, .shape = { 1, { 1000 } } };

static TpuTensor *
take (TpuTensorPool *pool, const gchar *key, gboolean expected)
{
  gboolean kept;
  TpuTensor *tensor = tpu_tensor_new_for_key (pool, &layer, NULL, key, strlen (key), &kept, NULL);

  fail_unless_equals_int (kept, expected);
  if (kept)
    fail_unless_equals_string (tensor->data, key);
  return tensor;
}

static void
write_and_release (TpuTensor *tensor, const gchar *key)
{
  g_strlcpy (tensor->data, key, tensor->size);
  tpu_tensor_set_key (tensor, key, strlen (key));
  tpu_tensor_unref (tensor);
}

GST_START_TEST (test_each_key_finds_its_own_memory)
{
  g_autoptr (TpuTensorPool) pool = tpu_tensor_pool_new ();
  TpuTensor *wide = take (pool, "wide", FALSE), *tall = take (pool, "tall", FALSE);
  TpuTensor *plain = tpu_tensor_new (pool, &layer, NULL, NULL);

  tpu_tensor_unref (plain);
  write_and_release (wide, "wide");
  write_and_release (tall, "tall");
  for (guint i = 0; i < 3; i++) {
    plain = tpu_tensor_new (pool, &layer, NULL, NULL);
    memset (plain->data, 1, plain->size);
    tpu_tensor_unref (plain);
    tpu_tensor_unref (take (pool, "wider", FALSE));
    write_and_release (take (pool, "wide", TRUE), "wide");
    write_and_release (take (pool, "tall", TRUE), "tall");
  }
}
GST_END_TEST;

GST_START_TEST (test_any_other_use_forgets_the_key)
{
  g_autoptr (TpuTensorPool) pool = tpu_tensor_pool_new ();
  gboolean kept;

  write_and_release (take (pool, "wide", FALSE), "wide");
  tpu_tensor_unref (tpu_tensor_new (pool, &layer, NULL, NULL));
  write_and_release (take (pool, "wide", FALSE), "wide");

  /* As when the frame cannot be mapped. */
  tpu_tensor_unref (take (pool, "wide", TRUE));
  write_and_release (take (pool, "wide", FALSE), "wide");

  tpu_tensor_unref (
      tpu_tensor_new_for_key (pool, &layer, &(TpuShape){ 1, { 990 } }, "wide", 4, &kept, NULL));
  fail_if (kept);
  tpu_tensor_unref (take (NULL, "wide", FALSE));
}
GST_END_TEST;

TEST_SUITE (tensor_keys, test_each_key_finds_its_own_memory, test_any_other_use_forgets_the_key);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* .npy headers, files of tensors, and checkpoints. The first byte says which of them follows the
 * second, which picks the layer. */

#include "tpu-fuzz.h"

#include "feed/tpu-checkpoint.h"
#include "feed/tpu-npy.h"
#include "feed/tpu-tensor-file.h"
#include "feed/tpu-values.h"

#include <string.h>

/* A few bytes can hold any number of empty tensors. */
#define MOST_TENSORS 64

static const TpuLayer layers[] = {
  { "x", TPU_TYPE_FLOAT32, .shape = { 3, { 1, 2, 3 } } },
  { "x", TPU_TYPE_FLOAT16, .shape = { 2, { TPU_DIM_FREE, TPU_DIM_FREE } } },
  { "x", TPU_TYPE_INT8, { 3, { 1, 2, TPU_DIM_FREE } }, .scale = 0.5f, .zero_point = -3 },
  { "x", TPU_TYPE_INT64, .any_rank = TRUE },
  { "x", TPU_TYPE_UINT64, .shape = { 2, { 2, 3 } } },
  { "x", TPU_TYPE_BOOL, .shape = { 0 } },
};

/* What is read is written again, and must come back the same. */
static gboolean
read_header (GBytes *bytes, const TpuLayer *layer, GError **error)
{
  g_autoptr (GString) header = NULL;
  TpuNpyArray array, again;

  if (!tpu_npy_parse_header (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), &array,
                             error))
    return FALSE;
  g_assert_cmpuint (tpu_npy_get_data_size (&array), <=, G_MAXINT64);
  header = tpu_npy_make_header (&array, 0);
  g_assert_true (tpu_npy_parse_header (header->str, header->len, &again, NULL));
  g_assert_cmpint (again.type, ==, array.type);
  g_assert_cmpmem (again.dims, again.rank * sizeof (gint64), array.dims,
                   array.rank * sizeof (gint64));
  return TRUE;
}

static gboolean
read_tensors (GBytes *bytes, const TpuLayer *layer, GError **error)
{
  FILE *stream =
      fmemopen ((gpointer) g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), "rb");
  g_autoptr (TpuTensorFile) file = tpu_tensor_file_new (stream, "name", layer, layer->type, error);
  g_autoptr (GString) json = g_string_new (NULL);
  guint64 count;

  if (!file)
    return FALSE;
  count = tpu_tensor_file_get_count (file);
  tpu_tensor_file_looks_like_floats (file);
  for (guint i = 0; i < MIN (count, MOST_TENSORS); i++) {
    g_autoptr (TpuTensor) tensor = NULL;

    if (!tpu_tensor_file_read (file, NULL, &tensor, error))
      return FALSE;
    g_assert_cmpint (tensor->layer.type, ==, layer->type);
    g_assert_true (tpu_layer_accepts (layer, &tensor->layer.shape));
    tpu_values_add_json (json, NULL, tensor);
  }
  g_assert_true (tpu_tensor_file_seek (file, count - 1, NULL));
  for (guint i = 0; i < 2; i++) {
    g_autoptr (TpuTensor) tensor = NULL;

    if (!tpu_tensor_file_read (file, NULL, &tensor, error))
      return FALSE;
    g_assert_true ((tensor != NULL) == (i == 0));
  }
  return TRUE;
}

static gboolean
read_checkpoint (GBytes *bytes, const TpuLayer *layer, GError **error)
{
  const TpuCheckpointSettings settings = { .path = "name" };
  g_auto (TpuRunIdentity) identity = { 0 };
  g_autoptr (TpuCheckpoint) checkpoint = NULL;
  g_autoptr (TpuTensor) state = NULL;

  tpu_run_identity_init (&identity);
  if (!(checkpoint = tpu_checkpoint_parse (bytes, &settings, &identity, error)))
    return FALSE;
  tpu_checkpoint_get_position (checkpoint);
  tpu_checkpoint_is_finished (checkpoint);
  if ((state = tpu_checkpoint_get_tensor (checkpoint, "state 0", layer, error)))
    tpu_checkpoint_set_tensor (checkpoint, "state 0", state);
  return state != NULL;
}

/* No mutation would find the right last line, so here it is added. */
static gboolean
read_checkpoint_body (GBytes *bytes, const TpuLayer *layer, GError **error)
{
  g_autoptr (TpuDigest) digest = tpu_digest_new ();
  GString *text =
      g_string_new_len (g_bytes_get_data (bytes, NULL), (gssize) g_bytes_get_size (bytes));
  g_autofree gchar *digits = NULL;
  g_autoptr (GBytes) whole = NULL;

  tpu_digest_add (digest, text->str, text->len);
  digits = tpu_digest_to_string (digest);
  g_string_append_printf (text, "# digest %s\n", digits);
  whole = g_string_free_to_bytes (text);
  return read_checkpoint (whole, layer, error);
}

void
tpu_fuzz (GBytes *input)
{
  static gboolean (*const readers[]) (GBytes *, const TpuLayer *, GError **) = {
    read_header,
    read_tensors,
    read_checkpoint,
    read_checkpoint_body,
  };
  gsize size;
  const guint8 *data = g_bytes_get_data (input, &size);
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) rest = NULL;

  if (size <= 2)
    return;
  rest = g_bytes_new_from_bytes (input, 2, size - 2);
  if (readers[data[0] % G_N_ELEMENTS (readers)](rest, &layers[data[1] % G_N_ELEMENTS (layers)],
                                                &error))
    g_assert_no_error (error);
  else
    g_assert_true (error && g_utf8_validate (error->message, -1, NULL));
}

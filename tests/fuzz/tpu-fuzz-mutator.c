/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Changes a model's file so that it can still be read. libFuzzer's own changes nearly always break
 * a length or an offset, and the input then gets no further than the first check. */

#include "base/tpu-onnx-schema.h"
#include "base/tpu-tflite-graph.h"
#include "formats/onnx/tpu-onnx-write.h"

#include <string.h>

#define MOST_GROWTH 16

/* libFuzzer defines the first of these and calls the others. A replay does neither. */
__attribute__ ((weak)) gsize LLVMFuzzerMutate (guint8 *data, gsize size, gsize most);
gsize LLVMFuzzerCustomMutator (guint8 *data, gsize size, gsize most, guint seed);
gsize LLVMFuzzerCustomCrossOver (const guint8 *data, gsize size, const guint8 *donor,
                                 gsize donor_size, guint8 *out, gsize most, guint seed);

typedef struct {
  TpuProtoField field;
  TpuProto whole; /* with its key and length */
} Field;

static guint
pick (GRand *random, gsize count)
{
  return g_rand_int_range (random, 0, (gint32) count);
}

static gint64
pick_number (GRand *random)
{
  const guint64 power = G_GUINT64_CONSTANT (1) << pick (random, 64);

  return pick (random, 4) ? (gint64) pick (random, 21) - 4 : (gint64) (power - pick (random, 2));
}

/* Overwrites one of the aligned numbers of @width bytes. */
static void
change_number (GRand *random, guint8 *data, gsize size, gsize width)
{
  const gint64 number = GINT64_TO_LE (pick_number (random));

  memcpy (data + pick (random, size / width) * width, &number, width);
}

/* Picks one of the fields that have @number, or with 0 any field.
 * Returns: FALSE if there is none, or @message is no message */
static gboolean
pick_field (GRand *random, TpuProto message, guint64 number, Field *picked)
{
  TpuProtoField field;
  guint count = 0;

  for (const guint8 *key = message.data; tpu_proto_take_field (&message, &field);
       key = message.data) {
    if ((number == 0 || field.number == number) && pick (random, ++count) == 0)
      *picked = (Field){ field, { key, message.data - key } };
  }
  return count > 0 && message.size == 0;
}

static void
append (GByteArray *out, TpuProto bytes)
{
  g_byte_array_append (out, bytes.data, bytes.size);
}

static GByteArray *
change_bytes (GRand *random, TpuProto bytes)
{
  GByteArray *out = g_byte_array_sized_new (bytes.size + MOST_GROWTH);

  append (out, bytes);
  if (bytes.size > 0 && bytes.size % 8 == 0 && pick (random, 4)) {
    change_number (random, out->data, out->len, 8);
    return out;
  }
  g_byte_array_set_size (out, bytes.size + MOST_GROWTH);
  return g_byte_array_set_size (out, LLVMFuzzerMutate (out->data, bytes.size, out->len));
}

/* Drops, adds or changes a field at some depth, within the field @number unless that is 0. What it
 * adds comes from the same kind of message in @donor. Returns: (transfer full) */
static GByteArray *
change_message (GRand *random, TpuProto message, TpuProto donor, guint64 number)
{
  const guint choice = number ? G_MAXUINT : pick (random, 16);
  GByteArray *out;
  Field own = { 0 }, other = { 0 };

  if (!pick_field (random, message, number, &own))
    return change_bytes (random, message);
  if (!pick_field (random, donor, choice == 0 ? 0 : own.field.number, &other))
    other = own;

  out = g_byte_array_new ();
  append (out, (TpuProto){ message.data, own.whole.data - message.data });
  if (choice < 5)
    append (out, other.whole);
  if (choice < 2)
    append (out, own.whole);
  if (choice > 5 && own.field.delimited)
    tpu_onnx_write_message (out, own.field.number,
                            change_message (random, own.field.bytes, other.field.bytes, 0));
  else if (choice > 5)
    tpu_onnx_write_number (out, own.field.number, pick_number (random));
  append (out, (TpuProto){ own.whole.data + own.whole.size,
                           message.data + message.size - own.whole.data - own.whole.size });
  return out;
}

gsize
LLVMFuzzerCustomCrossOver (const guint8 *data, gsize size, const guint8 *donor, gsize donor_size,
                           guint8 *out, gsize most, guint seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GByteArray) changed = NULL;

  if (size > most)
    return 0;
  memmove (out, data, size);
  if (tpu_flat_root (data, size, TFLITE_IDENTIFIER).data && pick (random, 4)) {
    change_number (random, out, size, pick (random, 4) ? 4 : 1);
    return size;
  }
  if (!tpu_proto_get ((TpuProto){ data, size }, ONNX_MODEL_GRAPH).data || pick (random, 16) == 0)
    return LLVMFuzzerMutate (out, size, most);

  changed = change_message (random, (TpuProto){ data, size }, (TpuProto){ donor, donor_size },
                            pick (random, 16) ? ONNX_MODEL_GRAPH : 0);
  if (changed->len == 0 || changed->len > most)
    return LLVMFuzzerMutate (out, size, most);
  memcpy (out, changed->data, changed->len);
  return changed->len;
}

gsize
LLVMFuzzerCustomMutator (guint8 *data, gsize size, gsize most, guint seed)
{
  return LLVMFuzzerCustomCrossOver (data, size, data, size, data, most, seed);
}

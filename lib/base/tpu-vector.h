/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Sixteen bytes at a time, in the vector extension of GCC and Clang. Every x86-64 and AArch64 CPU
 * has such registers, so one source serves both, with nothing to choose at run time. */

#pragma once

#include <glib.h>
#include <string.h>

G_BEGIN_DECLS

#define TPU_VECTOR 16

typedef guint8 TpuBytes __attribute__ ((vector_size (TPU_VECTOR)));
typedef guint16 TpuWords __attribute__ ((vector_size (TPU_VECTOR)));
typedef guint32 TpuLongs __attribute__ ((vector_size (TPU_VECTOR)));
typedef guint64 TpuHalves __attribute__ ((vector_size (TPU_VECTOR)));
typedef gint32 TpuIntegers __attribute__ ((vector_size (TPU_VECTOR)));
typedef gfloat TpuFloats __attribute__ ((vector_size (TPU_VECTOR)));

/* For functions whose constant arguments pick a specialised loop. */
#define TPU_INLINE G_ALWAYS_INLINE static inline

static inline TpuBytes
tpu_bytes_load (gconstpointer from)
{
  TpuBytes bytes;

  memcpy (&bytes, from, sizeof bytes);
  return bytes;
}

static inline void
tpu_bytes_store (gpointer to, TpuBytes bytes)
{
  memcpy (to, &bytes, sizeof bytes);
}

static inline gboolean
tpu_bytes_any (TpuBytes bytes)
{
  return (((TpuHalves) bytes)[0] | ((TpuHalves) bytes)[1]) != 0;
}

/* Returns: the bits of @chosen where @mask has ones, and elsewhere those of @other */
static inline TpuBytes
tpu_bytes_select (TpuBytes mask, TpuBytes chosen, TpuBytes other)
{
  return (chosen & mask) | (other & ~mask);
}

/* Bytes are widened by taking the low and the high one of each word apart, which needs no shuffle.
 */
static inline TpuWords
tpu_bytes_get_low (TpuBytes bytes)
{
  return (TpuWords) bytes & 0xff;
}

static inline TpuWords
tpu_bytes_get_high (TpuBytes bytes)
{
  return (TpuWords) bytes >> 8;
}

/* Returns: the bytes again, each from the upper half of a word in @low or @high */
static inline TpuBytes
tpu_bytes_join (TpuWords low, TpuWords high)
{
  return (TpuBytes) (low >> 8 | (high & 0xff00));
}

/* Returns: the words of @a and then those of @b, which are all below 256, as bytes */
static inline TpuBytes
tpu_bytes_narrow (TpuWords a, TpuWords b)
{
  return __builtin_shufflevector ((TpuBytes) (G_BYTE_ORDER == G_BIG_ENDIAN ? a << 8 : a),
                                  (TpuBytes) (G_BYTE_ORDER == G_BIG_ENDIAN ? b << 8 : b), 0, 2, 4,
                                  6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

/* Takes items of @size bytes, which is 1, 2 or 4, from @a and @b in turn. */
TPU_INLINE void
tpu_bytes_zip (TpuBytes zipped[2], TpuBytes a, TpuBytes b, gsize size)
{
  if (size == 1) {
    zipped[0] =
        __builtin_shufflevector (a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    zipped[1] = __builtin_shufflevector (a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30,
                                         15, 31);
  } else if (size == 2) {
    zipped[0] =
        (TpuBytes) __builtin_shufflevector ((TpuWords) a, (TpuWords) b, 0, 8, 1, 9, 2, 10, 3, 11);
    zipped[1] =
        (TpuBytes) __builtin_shufflevector ((TpuWords) a, (TpuWords) b, 4, 12, 5, 13, 6, 14, 7, 15);
  } else {
    zipped[0] = (TpuBytes) __builtin_shufflevector ((TpuLongs) a, (TpuLongs) b, 0, 4, 1, 5);
    zipped[1] = (TpuBytes) __builtin_shufflevector ((TpuLongs) a, (TpuLongs) b, 2, 6, 3, 7);
  }
}

G_END_DECLS

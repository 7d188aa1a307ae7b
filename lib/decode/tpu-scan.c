/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-scan.h"

#include "tpu-stored.h"

#include <math.h>

#define N_BANDS 8
#define ALL_BANDS 0xff

/* The bytes of flags that stay in registers while a band of a planar table is read. */
#define STRIP_SIZE 256

/* Returns: the least value from @low that passes, or @high + 1 */
static gint
find_stored_threshold (const TpuTable *table, gfloat threshold, gint low, gint high)
{
  for (high++; low < high;) {
    gint middle = low + (high - low) / 2;
    gfloat value = table->type == TPU_TYPE_FLOAT16 ? half_to_float (half_order ((gint16) middle))
                                                   : dequantise (table, middle);

    if (value >= threshold)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

void
tpu_scan_init (TpuScan *scan, const TpuTable *table, guint first, guint count, gfloat threshold)
{
  gint low = table->type == TPU_TYPE_INT8 ? G_MININT8 : 0, high = low + G_MAXUINT8;

  if (table->type == TPU_TYPE_FLOAT16) {
    low = -HALF_INFINITY - 1;
    high = HALF_INFINITY;
  }
  scan->table = table;
  scan->first = first;
  scan->count = count;
  scan->band = MAX ((count + N_BANDS - 1) / N_BANDS, 1);
  scan->threshold = threshold;
  scan->stored = find_stored_threshold (table, threshold, low, high);
  /* If no value of a byte can reach the threshold, the scan starts at its end. */
  scan->next = scan->end =
      tpu_data_type_size (table->type) == 1 && scan->stored > high ? table->rows : 0;
}

SPECIALISED gboolean
passes (TpuDataType type, const TpuTable *table, gsize at, gfloat threshold, gint stored)
{
  switch (type) {
    case TPU_TYPE_FLOAT32:
      return ((const gfloat *) table->data)[at] >= threshold;
    case TPU_TYPE_FLOAT16:
      /* Above infinity is NaN. */
      return (half_order (((const gint16 *) table->data)[at]) >= (gint16) stored) &
             (((const gint16 *) table->data)[at] <= HALF_INFINITY);
    case TPU_TYPE_UINT8:
      return ((const guint8 *) table->data)[at] >= (guint8) stored;
    case TPU_TYPE_INT8:
      return ((const gint8 *) table->data)[at] >= (gint8) stored;
    default:
      return dequantise (table, stored_at (type, table->data, at)) >= threshold;
  }
}

/* Sets @bit in the @hits of those of a strip's rows that pass in any of @count columns. Flags as
 * wide as the elements need no packing until one is set. */
#define DEFINE_MARK_STRIP(name, Flag)                                                              \
  SPECIALISED void name (TpuDataType type, const TpuTable *table, gsize at, guint count,           \
                         gfloat threshold, gint stored, guint8 bit, guint8 *restrict hits)         \
  {                                                                                                \
    Flag flags[STRIP_SIZE / sizeof (Flag)], any = 0;                                               \
                                                                                                   \
    for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)                                               \
      flags[i] = -passes (type, table, at + i, threshold, stored);                                 \
    for (guint column = 1; column < count; column++) {                                             \
      at += table->column_step;                                                                    \
      for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)                                             \
        flags[i] |= -passes (type, table, at + i, threshold, stored);                              \
    }                                                                                              \
    for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)                                               \
      any |= flags[i];                                                                             \
    for (gsize i = 0; any && i < G_N_ELEMENTS (flags); i++)                                        \
      hits[i] |= flags[i] & bit;                                                                   \
  }

DEFINE_MARK_STRIP (mark_narrow_strip, guint8)
DEFINE_MARK_STRIP (mark_wide_strip, guint32)

/* For a block of STRIP_SIZE rows at least. */
SPECIALISED void
mark_planar (TpuDataType type, const TpuTable *table, const TpuScan *scan, guint8 *restrict hits)
{
  const gboolean narrow = type == TPU_TYPE_UINT8 || type == TPU_TYPE_INT8;
  const gsize strip = narrow ? STRIP_SIZE : STRIP_SIZE / sizeof (guint32),
              length = scan->end - scan->next;
  const gfloat threshold = scan->threshold;
  const gint stored = scan->stored;

  memset (hits, 0, length);
  for (guint first = 0, bit = 1; first < scan->count; first += scan->band, bit <<= 1) {
    gsize at = position (table, scan->next, scan->first + first);
    guint count = MIN (scan->count - first, scan->band);

    /* The last strip overlaps the one before. */
    for (gsize end = strip; end < length + strip; end += strip) {
      gsize row = MIN (end, length) - strip;

      if (narrow)
        mark_narrow_strip (type, table, at + row, count, threshold, stored, bit, hits + row);
      else
        mark_wide_strip (type, table, at + row, count, threshold, stored, bit, hits + row);
    }
  }
}

SPECIALISED void
mark_hits (TpuDataType type, const TpuTable *shared, const TpuScan *scan, guint8 *restrict hits)
{
  /* These are copies, so that the compiler knows that a store to @hits cannot change them. */
  const TpuTable table = *shared;
  const guint length = scan->end - scan->next, count = scan->count;
  const gfloat threshold = scan->threshold;
  const gint stored = scan->stored;
  const gboolean vectors =
      table.column_step == 1 && count_lanes (type) > 0 && count >= count_lanes (type);
  gsize at = position (&table, scan->next, scan->first);

  if (table.row_step == 1 && length >= STRIP_SIZE) {
    mark_planar (type, &table, scan, hits);
    return;
  }
  for (guint i = 0; i < length; i++, at += table.row_step) {
    guint8 any = vectors && any_reaches (type, table.data, at, count,
                                         type == TPU_TYPE_FLOAT32 ? threshold : stored, TRUE);

    if (table.column_step > 1) {
      for (gsize column = 0; column < count; column++)
        any |= passes (type, &table, at + column * table.column_step, threshold, stored);
    } else if (!vectors) {
      for (gsize column = 0; column < count; column++)
        any |= passes (type, &table, at + column, threshold, stored);
    }
    hits[i] = any ? ALL_BANDS : 0;
  }
}

#ifdef HAVE_AVX2
__attribute__ ((target ("avx2"))) static void
mark_block_avx2 (TpuScan *scan)
{
  SPECIALISE (mark_hits, scan->table, scan, scan->hits);
}
#endif

static void
mark_block (TpuScan *scan)
{
  scan->end = MIN (scan->next + TPU_SCAN_BLOCK, scan->table->rows);
  /* These hits after the block stop count_misses() at its end. */
  memset (scan->hits + (scan->end - scan->next), ALL_BANDS, sizeof (guint64));
#ifdef HAVE_AVX2
  if (__builtin_cpu_supports ("avx2")) {
    mark_block_avx2 (scan);
    return;
  }
#endif
  SPECIALISE (mark_hits, scan->table, scan, scan->hits);
}

/* Returns: how many of @hits are zero before one is not */
static inline guint
count_misses (const guint8 *hits)
{
  for (guint n = 0;; n += sizeof (guint64)) {
    guint64 word;

    memcpy (&word, hits + n, sizeof word);
    if (word)
      return n + __builtin_ctzll (GUINT64_FROM_LE (word)) / 8;
  }
}

gboolean
tpu_scan_next (TpuScan *scan, guint *row)
{
  while (scan->next < scan->table->rows) {
    if (scan->next == scan->end)
      mark_block (scan);
    scan->next += count_misses (scan->hits + scan->next % TPU_SCAN_BLOCK);
    if (scan->next < scan->end) {
      *row = scan->next++;
      return TRUE;
    }
  }
  return FALSE;
}

guint
tpu_scan_best (const TpuScan *scan, gfloat *value)
{
  guint row = scan->next - 1, bands = scan->hits[row % TPU_SCAN_BLOCK];
  guint first = __builtin_ctz (bands) * scan->band;
  guint end = MIN (g_bit_storage (bands) * scan->band, scan->count);

  return first + tpu_table_best (scan->table, row, scan->first + first, end - first, value);
}

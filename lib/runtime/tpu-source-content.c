/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compares sources. Unlike tpu-source.c, this needs no back end. */

#include "tpu-source.h"

static gboolean
file_differs_in (gpointer name, gpointer bytes, gpointer others)
{
  GBytes *other = g_hash_table_lookup (others, name);

  return !other || !g_bytes_equal (bytes, other);
}

gboolean
tpu_source_has_same_content (const TpuSource *a, const TpuSource *b)
{
  if (!a->bytes || !b->bytes)
    return a->bytes == b->bytes && g_strcmp0 (a->address, b->address) == 0;
  if (a->bytes != b->bytes && !g_bytes_equal (a->bytes, b->bytes))
    return FALSE;
  if (!a->side_files || !b->side_files || a->side_files == b->side_files)
    return a->side_files == b->side_files;
  return g_hash_table_size (a->side_files) == g_hash_table_size (b->side_files) &&
         !g_hash_table_find (a->side_files, file_differs_in, b->side_files);
}

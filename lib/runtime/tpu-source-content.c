/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Compares sources. Unlike tpu-source.c, this needs no back end. */

#include "tpu-source.h"

static gboolean
is_same (GBytes *a, GBytes *b)
{
  return g_bytes_get_data (a, NULL) == g_bytes_get_data (b, NULL)
             ? g_bytes_get_size (a) == g_bytes_get_size (b)
             : g_bytes_equal (a, b);
}

static gboolean
file_differs_in (gpointer name, gpointer bytes, gpointer others)
{
  GBytes *other = g_hash_table_lookup (others, name);

  return !other || !is_same (bytes, other);
}

gboolean
tpu_source_has_same_content (const TpuSource *a, const TpuSource *b)
{
  if (!a->bytes || !b->bytes)
    return a->bytes == b->bytes && g_strcmp0 (a->address, b->address) == 0;
  if (!is_same (a->bytes, b->bytes))
    return FALSE;
  if (!a->side_files || !b->side_files)
    return a->side_files == b->side_files;
  return g_hash_table_size (a->side_files) == g_hash_table_size (b->side_files) &&
         !g_hash_table_find (a->side_files, file_differs_in, b->side_files);
}

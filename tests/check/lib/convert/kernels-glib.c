/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The few functions of GLib that the converter calls, for the AArch64 build of kernels-main.c.
 * That uses this machine's GLib headers, which suit any little-endian 64-bit Linux. */

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpointer
check_memory (gpointer memory)
{
  if (!memory)
    abort ();
  return memory;
}

gpointer
g_malloc0 (gsize n_bytes)
{
  return check_memory (calloc (1, n_bytes));
}

gpointer
g_malloc0_n (gsize n_blocks, gsize n_block_bytes)
{
  return check_memory (calloc (n_blocks, n_block_bytes));
}

gpointer
g_aligned_alloc0 (gsize n_blocks, gsize n_block_bytes, gsize alignment)
{
  gsize size = n_blocks * n_block_bytes;

  return memset (check_memory (aligned_alloc (alignment, size)), 0, size);
}

/* Later versions make it a macro. */
#undef g_free

void
g_free (gpointer mem)
{
  free (mem);
}

void
g_aligned_free (gpointer mem)
{
  free (mem);
}

void
g_return_if_fail_warning (const char *log_domain, const char *pretty_function,
                          const char *expression)
{
  fprintf (stderr, "%s: '%s' failed\n", pretty_function, expression);
  abort ();
}

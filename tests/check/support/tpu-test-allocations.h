/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts what a whole process allocates, and what its threads run. */

#pragma once

#include <glib.h>
#include <malloc.h>

/* count_heap() gives the bytes that are in use. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
size_t __sanitizer_get_current_allocated_bytes (void);
#define count_heap() __sanitizer_get_current_allocated_bytes ()
#else
#define count_heap() (mallinfo2 ().uordblks + mallinfo2 ().hblkhd)
#endif

/* From now on, counts the allocations of @size bytes and more, from 0. Any thread. */
void watch_allocations (gint size);
gint count_allocations (void);

/* Returns: the nanoseconds that the other threads have run. It stays the same while they sleep, and
 * is 0 where the kernel does not count them. */
guint64 count_others_cpu (void);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts what a whole process allocates, and what its threads run. */

#pragma once

#include <glib.h>

/* From now on, counts the allocations of @size bytes and more, from 0. Any thread. */
void watch_allocations (gint size);
gint count_allocations (void);

/* Returns: the nanoseconds that the other threads have run. It stays the same while they sleep, and
 * is 0 where the kernel does not count them. */
guint64 count_others_cpu (void);

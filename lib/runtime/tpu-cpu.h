/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the operating system tells this process about its cores. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Returns: the cores that this process may use, by its affinity mask and its cgroup's quota */
guint tpu_cpu_count_cores (void);

/**
 * tpu_cpu_read_quota:
 * @membership: a file in the form of /proc/self/cgroup
 * @root: where the cgroups are mounted
 *
 * Returns: the tightest quota of the cgroup and its parents, in cores rounded up, or G_MAXUINT
 */
guint tpu_cpu_read_quota (const gchar *membership, const gchar *root);

/* Returns: the nanoseconds that the calling thread has spent waiting for a core, or 0 if the kernel
 * does not count them */
gint64 tpu_cpu_get_delay (void);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Goes through a compiled model as the back end does, with no stick. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Reads @file and, unless its buffers are large, touches all the memory that a run would, for the
 * sanitizers to judge. Returns: FALSE if the back end would refuse it */
gboolean coral_dry_run (GBytes *file, GError **error);

G_END_DECLS

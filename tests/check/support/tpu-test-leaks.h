/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

/* Leaves what this thread allocates out of the leak check, until it is called with %FALSE. */
void test_ignore_leaks (gboolean ignore);

/* Makes @func the only receiver of GStreamer's log. GStreamer abandons its list of receivers at
 * each change, on purpose, so that list is left out of the leak check. */
void test_set_log_function (GstLogFunction func, gpointer user_data);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The cheapest subject: tiny frames in which every byte is the mock's tag. Some have regions of
 * interest or a crop. */

#pragma once

#include "tpu-test-line.h"

/* One of the tags, for mock_allow(). */
#define FAILING_TAG 200

extern const TestSubject tags;

/* Fails the test if a frame leaves the tpuinfer of @line with the tensors of another; and with
 * @infers_all, if one is skipped. */
void watch_tags (Line *line, gboolean infers_all);

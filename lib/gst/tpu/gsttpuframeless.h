/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The event for results that come after a stream's last frame, and so have no buffer to ride on:
 * tpuinfer's last late inferences, and the ends of tputrack's tracks. It is serialized, and is sent
 * before the event that ends the stream. Not installed. */

#pragma once

#include "result/tpu-results.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * tpu_event_new_frameless:
 * @results: (transfer none): in pixels of the last frame; shared from here on
 * @is_implied: whether they say no more than the end of the stream does, so that a reader who
 *   expects one line for each frame can do without them
 *
 * Returns: (transfer full): the event
 */
GstEvent *tpu_event_new_frameless (TpuResults *results, gboolean is_implied);

/**
 * tpu_event_parse_frameless:
 * @is_implied: (out) (optional):
 *
 * Returns: (transfer none) (nullable): results that are never to be changed; %NULL if @event is of
 * another kind
 */
const TpuResults *tpu_event_parse_frameless (GstEvent *event, gboolean *is_implied);

G_END_DECLS

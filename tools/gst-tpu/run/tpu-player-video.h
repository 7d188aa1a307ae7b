/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Streams one file or address through a TpuPlayer's elements, and watches for it to end or fail. */

#pragma once

#include "tpu-player-elements.h"

G_BEGIN_DECLS

/* What has come of one file. Whoever gets it owns what it points to. */
typedef struct {
  guint64 n_frames, n_failed;
  gchar *fault;  /* (nullable): why this file cannot be read, or no further */
  GError *fatal; /* (nullable): why the run cannot go on */
  GBytes
      *picture; /* (nullable): the whole file, if it has turned out to be a picture for libvips */
  gchar *copy;  /* (nullable): the path whose draft has been written */
  TpuCopyKind kind;
  gboolean is_whole; /* the stream has come to an end, so the draft is complete */
} TpuOutcome;

/* Counts the frame whose line of results is @json. */
void tpu_outcome_count_line (TpuOutcome *outcome, const gchar *json);

/* Blocks until the end, or an interrupt. For the main thread, while no picture is in @elements. */
TpuOutcome tpu_play_video (const TpuPlayerSettings *settings, TpuPlayerElements *elements,
                           const TpuMedia *media, TpuOutputFile *lines,
                           TpuPlayerProgressFunc progress, gpointer user_data);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Plays pictures and videos through tpuinfer, whose model is loaded once. */

#pragma once

#include "feed/tpu-media-list.h"
#include "feed/tpu-output-file.h"
#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *element, *name, *value;
} TpuPlayerProperty;

/* All of it must outlive the player. */
typedef struct {
  const TpuModelConfig *config;
  const TpuPlayerProperty *properties; /* up to one whose @element is NULL */
  guint timeout;                       /* seconds that a source may be silent */
  gboolean annotates, tracks;
  gboolean is_durable; /* each copy is on the disk when it is done */
} TpuPlayerSettings;

typedef struct _TpuPlayer TpuPlayer;

/* Called now and then. @share is how much of the file is done, or negative. */
typedef void (*TpuPlayerProgressFunc) (guint64 n_frames, gdouble share, gpointer user_data);

/* @list is of TpuMedia, and must outlive the player. A wrong property is a G_OPTION_ERROR.
 * Returns: (transfer full) (nullable) */
TpuPlayer *tpu_player_new (const TpuPlayerSettings *settings, const GPtrArray *list,
                           GError **error);
void tpu_player_free (TpuPlayer *player);

/**
 * tpu_player_play:
 * @index: in the list; one more than in the call before, since later pictures are worked on
 * meanwhile
 * @lines: gets one for each frame
 * @n_frames: (out): how many
 * @error: TPU_ERROR_READ is the fault of this file alone, and the next may be played
 *
 * Blocks until the end, or an interrupt. What came before a fault is kept, in the copy too.
 */
gboolean tpu_player_play (TpuPlayer *player, guint index, TpuOutputFile *lines,
                          TpuPlayerProgressFunc progress, gpointer user_data, guint64 *n_frames,
                          GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuPlayer, tpu_player_free)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The middle of a TpuPlayer's pipeline, which stays from file to file. */

#pragma once

#include "tpu-player.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The pipeline owns the others. */
typedef struct {
  GstElement *pipeline;
  GstElement *first, *flip, *convert, *infer, *meta, *last;
  GstElement *track, *overlay; /* (nullable) */
  GHashTable *said;            /* the warnings and notes so far */
  gdouble max_rate;            /* for a TpuSifter; 0 for no limit */
  gboolean turns_upright;      /* the user chose no direction */
} TpuPlayerElements;

/* Links them, sets their properties, and loads the model. tpuinfer then stays in PLAYING. */
gboolean tpu_player_elements_init (TpuPlayerElements *elements, const TpuPlayerSettings *settings,
                                   GError **error);
void tpu_player_elements_clear (TpuPlayerElements *elements);

/* Stops the pipeline, and leaves nothing in it of the stream that it had. */
void tpu_player_elements_reset (TpuPlayerElements *elements);

/* Says the warning or the note @text (transfer full), unless it was said before. For the main
 * thread. */
void tpu_player_elements_tell (TpuPlayerElements *elements, gchar *text);

/* Returns: (transfer full): the words of an error, a warning or an info @message */
gchar *tpu_message_get_text (GstMessage *message);

G_END_DECLS

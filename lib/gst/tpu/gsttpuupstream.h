/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What can be learnt about the pipeline upstream of a pad. Safe from any thread. Not installed. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Returns: %FALSE, leaving @is_live alone, if upstream cannot answer yet */
gboolean tpu_pad_query_live (GstPad *sinkpad, gboolean *is_live);

/* Whether upstream states a length, in time or in bytes. A demuxer may learn it only after its
 * first frames. */
gboolean tpu_pad_has_length (GstPad *sinkpad);

/* Returns: (transfer full) (nullable): the nearest element upstream of @sinkpad that @stops the
 * search; %NULL if the way forks or ends before one does */
GstElement *tpu_pad_search_upstream (GstPad *sinkpad, gboolean (*stops) (GstElement *element));

/* Returns: (transfer none): the name of the factory that made @element (nullable), or "" */
const gchar *tpu_element_get_kind (GstElement *element);

G_END_DECLS

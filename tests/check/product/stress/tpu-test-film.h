/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A short encoded video, in which the spot's place tells which frame it is. */

#pragma once

#include "tpu-test-spot.h"

#define FILM_LENGTH 60
#define FILM_FRAME_TIME (GST_SECOND / 100)
/* Each frame whose index is a multiple of this is a key frame. */
#define FILM_KEY_INTERVAL 5

#define FILM_JPEG "jpegenc"
#define FILM_H264                                                                                  \
  "x264enc tune=zerolatency speed-preset=ultrafast threads=1 pass=quant quantizer=15 "             \
  "key-int-max=" G_STRINGIFY (FILM_KEY_INTERVAL)

/* Returns: what frame @index shows. The spot only moves to the right, and rests in mid-film. */
Spot film_get_spot (guint index);

/* Returns: (transfer full): the GBytes that @elements make of the film, at the @larger size or not
 */
GPtrArray *film_encode (const gchar *elements, gboolean larger);

/* Returns: the spot in the decoded @frame, which is leaving @pad */
Spot film_find_spot (GstPad *pad, GstBuffer *frame);

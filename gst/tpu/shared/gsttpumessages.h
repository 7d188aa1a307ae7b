/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Posts errors, warnings and notes on the bus. As with GST_ELEMENT_ERROR(), each also goes to the
 * debug log in the caller's category, with the caller's file, line and function. The debug text of
 * an error or a warning has that place too. */

#pragma once

#include "decode/tpu-decoder.h"

#include <gst/gst.h>

G_BEGIN_DECLS

/* The line of source that a message comes from. */
typedef struct {
  GstDebugCategory *category;
  const gchar *file, *function;
  gint line;
} GstTpuPlace;

#define GST_TPU_HERE (&(const GstTpuPlace){ GST_CAT_DEFAULT, __FILE__, GST_FUNCTION, __LINE__ })

/* Posts @error, which is in one of GStreamer's domains, as an error, a warning or an info.
 * @details: (transfer full) (nullable) */
void gst_tpu_post_message_at (const GstTpuPlace *place, GstElement *element, GstMessageType type,
                              const GError *error, GstStructure *details);

/* Posts @error, of TPU_ERROR, as an error or a warning in GStreamer's own domains. @sequel
 * (nullable) is a sentence that says what happens next. */
void gst_tpu_post_at (const GstTpuPlace *place, GstElement *element, GstMessageType type,
                      const GError *error, const gchar *sequel);
#define gst_tpu_post(...) gst_tpu_post_at (GST_TPU_HERE, __VA_ARGS__)

/* Posts @text as a warning about the settings, unless @warned, which it sets. */
void gst_tpu_warn_once_at (const GstTpuPlace *place, GstElement *element, gboolean *warned,
                           const gchar *text);
#define gst_tpu_warn_once(...) gst_tpu_warn_once_at (GST_TPU_HERE, __VA_ARGS__)

/* Posts what @decoder had to assume, given @settings. */
void gst_tpu_post_notes_at (const GstTpuPlace *place, GstElement *element,
                            const TpuDecoder *decoder, const TpuInputSettings *settings);
#define gst_tpu_post_notes(...) gst_tpu_post_notes_at (GST_TPU_HERE, __VA_ARGS__)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the plugin registers, and what its elements have in common. */

#pragma once

#include "decode/tpu-decoder.h"
#include "result/tpu-class-filter.h"

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

#define GST_TPU_AUTHOR "The gst-tpu developers"

/* Each default is stated once, in its GParamSpec. */
#define GST_TPU_PARAM (G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS)
#define GST_TPU_PARAM_READY (GST_TPU_PARAM | GST_PARAM_MUTABLE_READY)
#define GST_TPU_PARAM_PLAYING (GST_TPU_PARAM | GST_PARAM_MUTABLE_PLAYING)

GST_ELEMENT_REGISTER_DECLARE (tpuconvert);
GST_ELEMENT_REGISTER_DECLARE (tpuinfer);
GST_ELEMENT_REGISTER_DECLARE (tpumeta);
GST_ELEMENT_REGISTER_DECLARE (tpuoverlay);
GST_ELEMENT_REGISTER_DECLARE (tputrack);
GST_DEVICE_PROVIDER_REGISTER_DECLARE (tpudeviceprovider);

/* A sink pad that explains the error when upstream has only formats that lib/ does not read. */
#define GST_TYPE_TPU_SINK_PAD (gst_tpu_sink_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuSinkPad, gst_tpu_sink_pad, GST, TPU_SINK_PAD, GstPad)

/* A source pad that lets upstream send padded frames, and packs them if downstream needs that. */
#define GST_TYPE_TPU_VIDEO_PAD (gst_tpu_video_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstTpuVideoPad, gst_tpu_video_pad, GST, TPU_VIDEO_PAD, GstPad)

/* Lets the pixels of @buffer, which is writable and about to leave by the source @pad, be changed.
 * Shared ones are replaced by a pooled copy, whose layout its video meta then has. As that copy is
 * no DMA-BUF, it changes such caps to plain ones, and fails if downstream does not take those. */
gboolean gst_tpu_video_pad_own_pixels (GstPad *pad, GstBuffer *buffer, GError **error);

/* Returns: (transfer full) (nullable): @buffer, of @info, with its pixels in memory of the source
 * @pad's own; %NULL if they cannot be read */
GstBuffer *gst_tpu_video_pad_copy_frame (GstPad *pad, GstBuffer *buffer, const GstVideoInfo *info);

/* Adds the templates "sink" and "src", for every video format that lib/ reads. Their pads are a
 * GstTpuSinkPad and a GstTpuVideoPad. */
void gst_tpu_add_video_templates (GstElementClass *klass);

/* Registers the enumeration @name once, keeping its type in @type. */
GType gst_tpu_register_enum (GType *type, const gchar *name, const GEnumValue *values);

/* As g_object_class_install_properties(), but @specs need not outlive the call. */
void gst_tpu_install_properties (GObjectClass *klass, GParamSpec **specs, guint count);

/* A prepare_output_buffer() that copies no pixels, and leaves a shared buffer fit for its pool. */
GstFlowReturn gst_tpu_prepare_in_place (GstBaseTransform *transform, GstBuffer *input,
                                        GstBuffer **output);

/* The most buffers that all of the elements together ask of a source. V4L2 allows 32, of which an
 * H.265 decoder takes 16 for reference frames and up to 4 for itself; a tee and a sink add theirs.
 */
#define GST_TPU_MOST_BUFFERS 9

/* Adds @wanted buffers to what the peer of the source @pad has answered to the allocation @query,
 * or as many as the elements downstream have left of GST_TPU_MOST_BUFFERS.
 * Returns: how many all of them, from here on, have asked for */
guint gst_tpu_video_pad_ask_for_buffers (GstPad *pad, GstQuery *query, guint wanted);

/* Copy a property between @value and the @field of its own C type: an owned string, a boolean, an
 * enumeration, a guint, a gint64 or a gfloat. */
void gst_tpu_store_value (gpointer field, const GValue *value);
void gst_tpu_load_value (gconstpointer field, GValue *value);

/* Posts @error, of TPU_ERROR, as an error or a warning in GStreamer's own domains. @sequel
 * (nullable) is a sentence that says what happens now. */
void gst_tpu_post (GstElement *element, GstMessageType type, const GError *error,
                   const gchar *sequel);

/* Posts @text as a warning about the settings, unless @warned, which it sets. */
void gst_tpu_warn_once (GstElement *element, gboolean *warned, const gchar *text);

/* Start it zeroed. */
typedef struct {
  TpuClassFilter *filter; /* (owned) (nullable): the one that the rest is about */
  gboolean is_spelt, has_warned;
  gboolean has_started;
} GstTpuClassCheck;

void gst_tpu_class_check_clear (GstTpuClassCheck *check);

/* Returns: FALSE, after posting an error, if these are the first @results and their models can give
 * none of the classes in @filter (nullable) */
gboolean gst_tpu_require_classes (GstElement *element, GstTpuClassCheck *check,
                                  const TpuClassFilter *filter, const TpuResults *results);

/* Warns, once for each @filter (nullable), if it names labels that @results cannot have. @property
 * is where it came from, and @fate ends the sentence "so those are". */
void gst_tpu_check_classes (GstElement *element, GstTpuClassCheck *check, TpuClassFilter *filter,
                            const TpuResults *results, const gchar *property, const gchar *fate);

/* Posts what @decoder had to assume, given @settings. */
void gst_tpu_post_notes (GstElement *element, const TpuDecoder *decoder,
                         const TpuInputSettings *settings);

/* Makes @sink mark the frames that a scaler upstream has stretched. */
void gst_tpu_follow_scalers (GstPad *sink);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstTpuDecoding:
 *
 * The outputs of a model for one picture, which is a frame, a tile or an object's crop, and what an
 * application proposes for them. `tpuinfer decoder=signal` hands it to the handler of its `decode`
 * signal, and it can be used until that returns.
 *
 * Coordinates are pixels of the model's input, scores are from 0 to 1, and text is UTF-8. All
 * arguments are copied. A function that refuses one fails the frame, as all later calls then do.
 */
typedef struct _GstTpuDecoding GstTpuDecoding;

#define GST_TYPE_TPU_DECODING (gst_tpu_decoding_get_type ())
GType gst_tpu_decoding_get_type (void);

/**
 * gst_tpu_decoding_get_input_size:
 * @width: (out):
 * @height: (out):
 */
void gst_tpu_decoding_get_input_size (GstTpuDecoding *decoding, guint *width, guint *height);

/**
 * gst_tpu_decoding_get_threshold:
 *
 * Returns: the score under which an object is dropped, so that it need not be added
 */
gfloat gst_tpu_decoding_get_threshold (GstTpuDecoding *decoding);

/**
 * gst_tpu_decoding_get_output_name:
 *
 * Returns: (transfer none) (nullable): the outputs in the model's order; %NULL past the last
 */
const gchar *gst_tpu_decoding_get_output_name (GstTpuDecoding *decoding, guint index);

/**
 * gst_tpu_decoding_get_output:
 * @name: the layer's name
 * @shape: (out) (transfer none) (array length=rank): the dimensions, row-major
 * @rank: (out):
 *
 * Returns: (transfer full): its real values as 32-bit floats, whatever type the model stores. They
 * may be kept. %NULL on error.
 */
GBytes *gst_tpu_decoding_get_output (GstTpuDecoding *decoding, const gchar *name,
                                     const gint64 **shape, guint *rank, GError **error);

/**
 * gst_tpu_decoding_add_box:
 *
 * Proposes an object. It is reported unless a better one of its class overlaps it.
 *
 * Returns: its number, for the functions that add to it; negative on error
 */
gint gst_tpu_decoding_add_box (GstTpuDecoding *decoding, gint class_index, gfloat score, gfloat x,
                               gfloat y, gfloat width, gfloat height, GError **error);

/**
 * gst_tpu_decoding_add_corners:
 * @corners: (array length=length): x and y of four points, in order around a convex shape. For
 *   text the first is its top left.
 * @length: 8
 *
 * Returns: as gst_tpu_decoding_add_box() does, for an object that is turned
 */
gint gst_tpu_decoding_add_corners (GstTpuDecoding *decoding, gint class_index, gfloat score,
                                   const gfloat *corners, guint length, GError **error);

/**
 * gst_tpu_decoding_add_keypoint:
 * @name: (nullable): is kept until the process ends
 * @score: from 0 to 1, or -1 for none
 *
 * Puts a point after those that @object has.
 */
gboolean gst_tpu_decoding_add_keypoint (GstTpuDecoding *decoding, gint object, const gchar *name,
                                        gfloat x, gfloat y, gfloat score, GError **error);

/**
 * gst_tpu_decoding_add_text:
 * @owner: an object's number, or %GST_TPU_FRAME for the whole picture
 */
gboolean gst_tpu_decoding_add_text (GstTpuDecoding *decoding, gint owner, const gchar *text,
                                    gfloat score, GError **error);

/**
 * gst_tpu_decoding_add_values:
 * @owner: an object's number, or %GST_TPU_FRAME for the whole picture
 * @values: (array length=length): finite numbers, which replace any of the same @name
 */
gboolean gst_tpu_decoding_add_values (GstTpuDecoding *decoding, gint owner, const gchar *name,
                                      const gfloat *values, guint length, GError **error);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a vision model means: how a picture becomes its input, and its outputs become results. */

#pragma once

#include "convert/tpu-convert-spec.h"
#include "convert/tpu-input-size.h"
#include "gst/tpu/module/decoder.h"
#include "result/tpu-results.h"
#include "runtime/tpu-tensor.h"
#include "store/tpu-trust.h"
#include "tpu-selection.h"

G_BEGIN_DECLS

/* The sides of most detectors' inputs are multiples of this. */
#define TPU_USUAL_STRIDE 32

/* Runs the model once. Returns: (transfer full) (nullable): a TpuTensor for each output layer */
typedef GPtrArray *(*TpuTrialFunc) (TpuTensor *input, gpointer user_data, GError **error);

/* Has an application decode the outputs in @run. */
typedef void (*TpuProposeFunc) (GstTpuDecoderRun *run, gpointer user_data);

/* A loaded model, and what the user said of it. Nothing here is kept. */
typedef struct {
  const gchar *path;  /* of the model; side files are looked for beside it */
  gboolean is_remote; /* @path is a URI, so nothing lies beside it */
  const gchar *name;  /* interned: each result's `model` */
  GBytes *bytes;
  const TpuTrust *trust;         /* (nullable): what read @bytes, and now reads the side files */
  const TpuSignature *signature; /* its outputs are those that `outputs` left */
  TpuTrialFunc trial;            /* for what only a run can tell, such as a free shape */
  gpointer trial_data;

  /* (nullable): the caller's list, which must unref its items. Before any trial it gets a TpuTensor
   * for each input that is not the picture, to be added to every request beside each picture.
   * Without it, a model with such inputs is refused. */
  GPtrArray *constants;

  const gchar *labels;      /* (nullable): a path */
  const gchar *description; /* (nullable): a path; by default one beside the model is used */
  const gchar *family;      /* (nullable): "auto", "none" or a family's name */
  const gchar *module;      /* (nullable): the path of a user's own decoder */
  const gchar *preprocess;  /* (nullable): "auto" or a preset's name */
  TpuSize size;             /* the user's, for the sides that the model leaves free; or zero */
} TpuDecoderSource;

/* Negative values, and a @top_k of 0, leave the choice to the description or the family. */
typedef struct {
  gfloat threshold;
  gfloat iou_threshold;
  guint top_k;
  const gchar *model; /* (nullable): interned; names the results instead of the source */
  /* What was found but is not reported follows the objects, marked is_surplus. That is boxes around
   * what top_k or @selection cut, and the whole picture, with the class -1, if there may be more.
   * For a classifier it is the classes that it would report without @selection. */
  gboolean lists_surplus;
  /* (nullable): classes and scores that it does not want are left out before top_k. Boxes that it
   * does not want are listed, but not counted: one may be only a part of an object, so it is for
   * the caller to remove them once it has joined the views. */
  TpuSelection *selection;
  TpuTransform to_fractions; /* for @selection: from the input to fractions of the frame */
  TpuProposeFunc propose;    /* (nullable): see tpu_decoder_calls_application() */
  gpointer propose_data;
} TpuDecodeSettings;

/* Something that the user should know: what was assumed, and the property that overrides it. */
typedef struct {
  gboolean warning; /* results are likely to be wrong */
  gchar *text;
} TpuNote;

/* Immutable, so safe from any thread. */
typedef struct _TpuDecoder TpuDecoder;

/* Returns: (transfer full) (nullable) */
TpuDecoder *tpu_decoder_new (const TpuDecoderSource *source, GError **error);
void tpu_decoder_free (TpuDecoder *decoder);

/* Returns: (transfer none): the name of the family, as the `decoder` property takes it */
const gchar *tpu_decoder_get_family (const TpuDecoder *decoder);

/* Whether the model gives one answer for all that it is shown, as classifiers and embeddings do. */
gboolean tpu_decoder_judges_whole_picture (const TpuDecoder *decoder);

gboolean tpu_decoder_gives_boxes (const TpuDecoder *decoder);

/* Whether decoding calls TpuDecodeSettings.propose, and so must not be done by a worker. */
gboolean tpu_decoder_calls_application (const TpuDecoder *decoder);

/* Returns: (transfer none): the picture's layer, with the shape of one frame: nothing is free */
const TpuLayer *tpu_decoder_get_input (const TpuDecoder *decoder);

TpuSize tpu_decoder_get_size (const TpuDecoder *decoder);

/* As tpu_decoder_get_input(), for an input of @size. */
TpuLayer tpu_decoder_get_input_at (const TpuDecoder *decoder, TpuSize size);

/* Whether the model letterboxes, and its results would stay right without the bars. */
gboolean tpu_decoder_can_cut (const TpuDecoder *decoder);

/* @pictures has a TpuSize, upright and in square pixels, for each of one or more pictures.
 * Returns: the one size of input that suits them all, which may be the decoder's own */
TpuSize tpu_decoder_choose_size (const TpuDecoder *decoder, const TpuInputSettings *settings,
                                 const GArray *pictures);

/* Returns: @size, rounded up to multiples of @stride, but no larger than the decoder's own */
TpuSize tpu_decoder_round_size (const TpuDecoder *decoder, TpuSize size, guint stride);

/* Reads no file: of @source it needs the names, the signature, the trial and the constants.
 * Returns: (transfer full) (nullable): the decoder for the model of @original, opened at @size */
TpuDecoder *tpu_decoder_new_at (TpuDecoder *original, TpuSize size, const TpuDecoderSource *source,
                                GError **error);

/* Returns: (transfer none) (nullable): the labels by the model's class index; NULL if it has none
 */
TpuLabelSet *tpu_decoder_get_labels (const TpuDecoder *decoder);

/* Whether the fit is only its family's custom, which neither the model nor a description states. */
gboolean tpu_decoder_assumes_fit (const TpuDecoder *decoder);

/* Returns: what the model can find. The fields that depend on a frame are zero. */
TpuScope tpu_decoder_get_scope (const TpuDecoder *decoder);

/* Refuses a float model whose normalisation neither it nor @settings (nullable) tell. */
gboolean tpu_decoder_check_input (const TpuDecoder *decoder, const TpuInputSettings *settings,
                                  GError **error);

/* How to convert a frame, given @settings. Cheap enough to call for each one. */
void tpu_decoder_get_spec (const TpuDecoder *decoder, const TpuInputSettings *settings,
                           TpuConvertSpec *spec);

/* Returns: (transfer full): a TpuNote for each thing that was assumed and @settings do not state */
GPtrArray *tpu_decoder_get_notes (const TpuDecoder *decoder, const TpuInputSettings *settings);

/**
 * tpu_decoder_decode:
 * @outputs: one frame's tensor for each output of the source's signature, in its order
 * @picture: the part of the input that is not letterbox bars
 *
 * Returns: (transfer full) (nullable): results in pixels of the model's input, not yet clipped
 */
TpuResults *tpu_decoder_decode (const TpuDecoder *decoder, TpuTensor *const *outputs,
                                const TpuBox *picture, const TpuDecodeSettings *settings,
                                GError **error);

/* Returns: (transfer none) (nullable): the name of family @index, and NULL after the last. @about
 * gets one line on it. */
const gchar *tpu_decoder_list_family (guint index, const gchar **about);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuDecoder, tpu_decoder_free)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A decoder of your own, as a loadable module. It needs this header and no library:
 *
 *   cc -shared -fPIC $(pkg-config --cflags gstreamer-tpu-1.0) mine.c -o mine.so
 *   gst-launch-1.0 ... ! tpuinfer model=mine.onnx decoder-module=mine.so ! ...
 *
 * The module defines gst_tpu_decoder_module. Within a version, members are added only at the end
 * of GstTpuDecoderRun, so a module that was built for it keeps working. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GST_TPU_DECODER_VERSION 1

/* Stands for all that the model was shown, in the place of an object's number. */
#define GST_TPU_DECODER_PICTURE (-1)

/* What a function that adds an object returns if it refuses it. */
#define GST_TPU_DECODER_REFUSED (-2)

/* One output of the model, for one picture. */
typedef struct {
  const char *name;
  const int64_t *shape; /* row-major */
  size_t rank;
  const float *values; /* real numbers, whatever type the model stores; NULL in check() */
  size_t length;
} GstTpuDecoderOutput;

/* The decoding of one picture: a frame, a tile or an object's crop. It and all that it points to
 * are valid until decode() returns.
 *
 * Coordinates are pixels of the model's input, scores are from 0 to 1, and text is UTF-8. All
 * arguments are copied. A bad one fails the frame with a message that names it, and later calls
 * then do nothing, so a module need not check what the functions return. */
typedef struct GstTpuDecoderRun GstTpuDecoderRun;

struct GstTpuDecoderRun {
  uint32_t input_width, input_height;
  const GstTpuDecoderOutput *outputs; /* in the model's order */
  size_t n_outputs;
  float threshold; /* an object with a lower score is dropped, so it need not be added */

  /* Both propose an object, and return its number for the functions below. @corners is x and y of
   * four points, in order around a convex shape; for text the first is its top left. */
  int (*add_box) (GstTpuDecoderRun *run, int class_index, float score, float x, float y,
                  float width, float height);
  int (*add_corners) (GstTpuDecoderRun *run, int class_index, float score, const float corners[8]);

  /* Puts a point after those of @object. @name may be NULL, and is kept until the process ends.
   * @score is -1 if the model gives none. */
  void (*add_keypoint) (GstTpuDecoderRun *run, int object, const char *name, float x, float y,
                        float score);

  /* @owner is an object's number, or GST_TPU_DECODER_PICTURE. */
  void (*add_text) (GstTpuDecoderRun *run, int owner, const char *text, float score);
  void (*add_values) (GstTpuDecoderRun *run, int owner, const char *name, const float *values,
                      size_t length);

  /* Fails the frame with @message. */
  void (*fail) (GstTpuDecoderRun *run, const char *message);
};

typedef enum {
  GST_TPU_DECODER_FINDS_OBJECTS,
  /* It gives text or values for the whole picture, and no objects. On a tracked object's crop, its
   * answer is reused between refreshes and its text is voted. */
  GST_TPU_DECODER_READS_PICTURE,
} GstTpuDecoderKind;

typedef struct {
  uint32_t version; /* GST_TPU_DECODER_VERSION */
  GstTpuDecoderKind kind;

  /* Optional. Is called when a model is loaded. If it accepts the outputs, decode() gets no other
   * shapes. Without it, they may differ from one picture to the next.
   * Returns: NULL, or a static sentence that says what the module needs instead */
  const char *(*check) (const GstTpuDecoderOutput *outputs, size_t n_outputs);

  /* Is called on the threads that run models, several at once, and also for test pictures while a
   * model loads. Such a thread can be paused for more urgent work, so this must not block, or take
   * a lock that the application takes. */
  void (*decode) (GstTpuDecoderRun *run);
} GstTpuDecoderModule;

extern __attribute__ ((visibility ("default"))) const GstTpuDecoderModule gst_tpu_decoder_module;

#ifdef __cplusplus
}
#endif

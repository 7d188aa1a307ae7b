/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A decoder as a loadable module:
 *
 *   cc -O2 -shared -fPIC $(pkg-config --cflags gstreamer-tpu-1.0) own-decoder.c -o own-decoder.so
 *   gst-tpu run --decoder-module=own-decoder.so yolov8n.onnx video.mp4
 *
 * The model has one output of [1, 4 + classes, boxes], as YOLOv8 has: the centre and size of each
 * box in pixels, and then its scores. gst-tpu reads that layout itself, so the two can be compared.
 */

#include <gst/tpu/module/decoder.h>

#define N_BOX_ROWS 4

static const char *
check (const GstTpuDecoderOutput *outputs, size_t n_outputs)
{
  if (n_outputs != 1 || outputs->rank != 3 || outputs->shape[1] <= N_BOX_ROWS)
    return "It needs one output of [1, 4 + classes, boxes].";
  return NULL;
}

static void
decode (GstTpuDecoderRun *run)
{
  const size_t n_classes = run->outputs->shape[1] - N_BOX_ROWS, n_boxes = run->outputs->shape[2];

  for (size_t i = 0; i < n_boxes; i++) {
    const float *box = run->outputs->values + i, *scores = box + N_BOX_ROWS * n_boxes;
    const float width = box[2 * n_boxes], height = box[3 * n_boxes];
    size_t best = 0;

    for (size_t class_index = 1; class_index < n_classes; class_index++) {
      if (scores[class_index * n_boxes] > scores[best * n_boxes])
        best = class_index;
    }
    if (scores[best * n_boxes] >= run->threshold)
      run->add_box (run, (int) best, scores[best * n_boxes], box[0] - width / 2,
                    box[n_boxes] - height / 2, width, height);
  }
}

const GstTpuDecoderModule gst_tpu_decoder_module = {
  .version = GST_TPU_DECODER_VERSION,
  .kind = GST_TPU_DECODER_FINDS_OBJECTS,
  .check = check,
  .decode = decode,
};

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttputemplates.h"

#include "gsttpuallocation.h"
#include "gsttpusinkpad.h"

#include "gst/tpu/gsttpuvideo-private.h"

void
gst_tpu_add_video_templates (GstElementClass *klass)
{
  g_autoptr (GstCaps) caps = tpu_video_caps_new ();

  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps,
                                              GST_TYPE_TPU_SINK_PAD));
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps,
                                              GST_TYPE_TPU_VIDEO_PAD));
}

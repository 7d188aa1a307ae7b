/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "shared/gsttpufeatures.h"
#include "shared/gsttpupaddebug.h"

#include "gst/tpu/gsttpu-private.h"

GST_DEBUG_CATEGORY (gst_tpu_pad_debug);

static gboolean
plugin_init (GstPlugin *plugin)
{
  gboolean any = FALSE;

  tpu_log_to_gstreamer ();
  GST_DEBUG_CATEGORY_INIT (gst_tpu_pad_debug, "tpupad", 0,
                           "Memory, copies and orientation on the pads of gst-tpu's elements");
  any |= GST_ELEMENT_REGISTER (tpucamerasrc, plugin);
  any |= GST_ELEMENT_REGISTER (tpuconvert, plugin);
  any |= GST_ELEMENT_REGISTER (tpuinfer, plugin);
  any |= GST_ELEMENT_REGISTER (tpumeta, plugin);
  any |= GST_ELEMENT_REGISTER (tpurecord, plugin);
  any |= GST_ELEMENT_REGISTER (tputrack, plugin);
#ifdef HAVE_OVERLAY
  any |= GST_ELEMENT_REGISTER (tpuoverlay, plugin);
#endif
  any |= GST_DEVICE_PROVIDER_REGISTER (tpudeviceprovider, plugin);
  return any;
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, tpu, "Neural networks on video streams",
                   plugin_init, PACKAGE_VERSION, "LGPL", PACKAGE, "Unknown package origin")

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the plugin registers. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_TPU_AUTHOR "The gst-tpu developers"

GST_ELEMENT_REGISTER_DECLARE (tpucamerasrc);
GST_ELEMENT_REGISTER_DECLARE (tpuconvert);
GST_ELEMENT_REGISTER_DECLARE (tpuinfer);
GST_ELEMENT_REGISTER_DECLARE (tpumeta);
GST_ELEMENT_REGISTER_DECLARE (tpuoverlay);
GST_ELEMENT_REGISTER_DECLARE (tpurecord);
GST_ELEMENT_REGISTER_DECLARE (tputrack);
GST_DEVICE_PROVIDER_REGISTER_DECLARE (tpudeviceprovider);

G_END_DECLS

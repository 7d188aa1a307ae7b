/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The public API of gst-tpu: what tpuinfer and tpuconvert attach to a buffer, and how an
 * application changes it. */

#pragma once

#include <gst/tpu/gsttpuareas.h>
#include <gst/tpu/gsttpudecoding.h>
#include <gst/tpu/gsttpueditor.h>
#include <gst/tpu/gsttpumeta.h>
#include <gst/tpu/gsttputensormeta.h>

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Asks Vulkan for its GPUs. LiteRT does not tell which it found, and would take a driver that
 * computes on the CPU for one. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

#define TPU_LITERT_VULKAN_CURE                                                                     \
  "Install libvulkan1 and the GPU's Vulkan driver (mesa-vulkan-drivers, or nvidia-vulkan-icd), "   \
  "and add this user to the group 'render'."

/* A software driver counts only if VK_DRIVER_FILES chose it.
 * Returns: (transfer full) (nullable): the name of the most capable GPU */
gchar *tpu_litert_vulkan_find_gpu (GError **error);

G_END_DECLS

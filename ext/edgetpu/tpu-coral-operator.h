/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the compiled package in a TensorFlow Lite file. Any bytes are safe to give. */

#pragma once

#include "base/tpu-flatbuffer.h"

G_BEGIN_DECLS

/* @first: (out): the first operator with a package. Returns: how many the main graph has */
guint tpu_coral_operator_find (GBytes *file, TpuFlatTable *first);

/* Returns: the bytes of the package of @op; none if it is damaged */
TpuFlatVector tpu_coral_operator_get_package (TpuFlatTable op);

G_END_DECLS

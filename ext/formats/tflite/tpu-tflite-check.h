/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "tpu-tflite-tensor.h"

G_BEGIN_DECLS

/* Refuses a file that would make LiteRT read out of bounds. Any bytes are safe to give. */
gboolean tpu_tflite_check (GBytes *bytes, const gchar *name, GError **error);

/* Refuses a file that is compiled for an Edge TPU. */
gboolean tpu_tflite_check_is_for_cpu (GBytes *bytes, const gchar *name, GError **error);

/* Refuses a file, which has passed tpu_tflite_check(), if it has a variable tensor. */
gboolean tpu_tflite_check_is_stateless (GBytes *bytes, const gchar *name, GError **error);

G_END_DECLS

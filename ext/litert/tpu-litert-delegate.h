/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A TensorFlow Lite delegate from the library that the user names. */

#pragma once

#include "tpu-host.h"
#include "tpu-litert-share.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *library; /* interned */
  TfLiteDelegate *handle;
  void (*destroy) (TfLiteDelegate *handle);
} TpuLiteRtDelegate;

/* @options has "library", which is taken out of it, and the delegate's own. */
gboolean tpu_litert_delegate_open (TpuLiteRtDelegate *delegate, GHashTable *options,
                                   GError **error);

void tpu_litert_delegate_clear (TpuLiteRtDelegate *delegate);

G_END_DECLS

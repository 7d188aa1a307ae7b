/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "ext/fixture.h"

/* As require_backend(), with fake-onnxruntime.c in the place of the library. */
#define require_fake()                                                                             \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_setenv ("GST_TPU_ONNXRUNTIME_LIBRARY", FAKE_ORT, TRUE);                                      \
    require_backend (ONNX);                                                                        \
  }                                                                                                \
  G_STMT_END

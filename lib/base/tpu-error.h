/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The error domain of the library, the command and the back ends. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef enum {
  TPU_ERROR_FAILED,    /* a run failed */
  TPU_ERROR_NOT_FOUND, /* a file does not exist */
  TPU_ERROR_READ,      /* a file cannot be read */
  TPU_ERROR_WRITE,     /* a file cannot be written */
  TPU_ERROR_MODEL,     /* the model is damaged, or of a kind that cannot run */
  TPU_ERROR_BACKEND,   /* a back end or its library is missing, or of the wrong version */
  TPU_ERROR_DEVICE,    /* no such device, or not one for this model */
  TPU_ERROR_SETTINGS,  /* an option, property or description is wrong */
  TPU_ERROR_LABELS,    /* the labels are malformed, or do not fit the model */
  TPU_ERROR_DECODER,   /* the outputs fit no family, or several */
  TPU_ERROR_REQUEST,   /* a request is incomplete, or a tensor does not fit its layer */
  TPU_ERROR_LIMIT,     /* past a stated limit */
  TPU_ERROR_CANCELLED,
  TPU_ERROR_NO_SPACE,    /* a disk is full */
  TPU_ERROR_UNAVAILABLE, /* a device is absent or has failed, and may work later */
  TPU_ERROR_UNTRUSTED,   /* a signature or a seal is missing or wrong */
} TpuError;

#define TPU_ERROR (tpu_error_quark ())
GQuark tpu_error_quark (void);

G_END_DECLS

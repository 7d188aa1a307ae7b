/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* From the `model` setting to the bytes that run. Safe from any thread. */

#pragma once

#include "store/tpu-trust.h"
#include "tpu-network.h"

G_BEGIN_DECLS

typedef struct {
  gchar *path;       /* of the file itself, or a server's URI */
  const gchar *name; /* as in TpuNetwork */
  GBytes *bytes;
  TpuTrust *trust; /* for the side files */
} TpuNetworkFile;

/* Fills @file, which starts as zeros and must be cleared even after a failure. */
gboolean tpu_network_file_read (TpuNetworkFile *file, const TpuNetworkSettings *settings,
                                GError **error);
void tpu_network_file_clear (TpuNetworkFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuNetworkFile, tpu_network_file_clear)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How the parser builds a set of zones. */

#pragma once

#include "tpu-zones.h"

G_BEGIN_DECLS

/* A coordinate is a number of pixels plus a fraction of the frame. */
typedef struct {
  TpuPoint pixels, fraction;
} TpuPlace;

/* Returns: (transfer full): a set of none */
TpuZones *tpu_zones_new (void);

/* Only before @zones is shared. @name is copied. */
void tpu_zones_add (TpuZones *zones, const gchar *name, const TpuPlace *places, guint count);

G_END_DECLS

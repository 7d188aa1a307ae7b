/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Gives each object of a frame to a track, model by model, and starts tracks for the rest. */

#pragma once

#include "tpu-tracker-private.h"

G_BEGIN_DECLS

/* Fills in the fates of @frame. A track whose model has looked, and has not found it, is missed. */
void tpu_sightings_take (TpuTrackerFrame *frame);

G_END_DECLS

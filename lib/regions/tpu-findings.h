/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The record of what one inference saw and found, before anything is merged or left out. */

#pragma once

#include "tpu-chooser.h"
#include "tpu-view.h"

G_BEGIN_DECLS

/**
 * tpu_findings_extract:
 * @found: the TpuResults of each of @views, in pixels of the frame; their surplus is taken out
 * @views: TpuView
 * @chosen: (nullable): the regions that @views show
 * @area: the part of the image that is the frame
 *
 * Returns: (transfer full): what becomes TpuInference.findings
 */
GArray *tpu_findings_extract (GPtrArray *found, const GArray *views, const TpuRegionSet *chosen,
                              const TpuRect *area, TpuGives gives);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Where in a frame a model is to look, as the user set it on tpuconvert. */

#pragma once

#include "result/tpu-class-filter.h"
#include "result/tpu-zones.h"
#include "tpu-alignment.h"

G_BEGIN_DECLS

#define TPU_MAX_REGIONS 256
#define TPU_USUAL_MAX_OBJECTS 32

typedef enum {
  TPU_REGIONS_FRAME,
  TPU_REGIONS_OBJECTS,
  TPU_REGIONS_TILES,
  TPU_REGIONS_ZONES,
  TPU_REGIONS_MOTION,
} TpuRegionMode;

/* The settings that need no parsing. */
typedef struct {
  TpuRegionMode mode;
  TpuWarpMode warp;
  guint max_regions;      /* 0 chooses by the mode */
  guint min_size;         /* of an object's shorter side, in pixels */
  gfloat margin;          /* on each side of an object or a zone, as a share of its size */
  gfloat overlap;         /* of two tiles, as a share of one */
  guint motion_threshold; /* the least change of brightness, of 255 */
  gint64 refresh;         /* nanoseconds for which a result is reused; negative for ever */
} TpuRegionOptions;

/* Immutable and reference-counted. */
typedef struct {
  TpuRegionOptions options; /* max_regions is never 0 */
  TpuClassFilter *classes;  /* (nullable): all */
  guint columns, rows;
  TpuZones *zones; /* (nullable): never empty */
} TpuRegionSettings;

/* The texts are those of the properties, and nullable. Returns: (transfer full) (nullable) */
TpuRegionSettings *tpu_region_settings_new (const TpuRegionOptions *options, const gchar *classes,
                                            const gchar *tiles, const gchar *zones, GError **error);
TpuRegionSettings *tpu_region_settings_ref (TpuRegionSettings *settings);
void tpu_region_settings_unref (TpuRegionSettings *settings);

/* Fails if the zones, or their absence, cannot be what was meant for frames of this size. */
gboolean tpu_region_settings_check (const TpuRegionSettings *settings, guint width, guint height,
                                    GError **error);

/* For warp=face: fails if @results have objects to crop, and none of them can be aligned.
 * @is_open is cleared once there has been such an object, with a face or without. */
gboolean tpu_region_settings_check_faces (const TpuRegionSettings *settings,
                                          const TpuResults *results, gboolean *is_open,
                                          GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TpuRegionSettings, tpu_region_settings_unref)

G_END_DECLS

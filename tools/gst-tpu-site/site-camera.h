/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One camera: a pipeline of its own, so that its faults are its own too. */

#pragma once

#include "site-config.h"
#include "site-meter.h"
#include "site-preview.h"
#include "site-store.h"
#include "site-totals.h"

/* What the page may change. */
typedef enum {
  SITE_ZONES,
  SITE_LINES,
  SITE_IGNORE_AREAS,
  SITE_N_AREAS
} SiteAreas;

/* Their properties' names. */
extern const gchar *const site_area_names[SITE_N_AREAS];

/* Only site-camera.c writes these. */
typedef struct {
  SiteCameraConfig *config;
  SiteStore *store;
  gchar *hiding;  /* stands for what is hidden; empty if nothing is */
  gchar *fault;   /* (nullable): the error that last stopped the pipeline */
  gchar *warning; /* (nullable): the last one */
  gint64 warned_at;
  GstElement *pipeline; /* stopped while the camera waits to be tried again */
  GstElement *source, *convert, *infer, *track, *sink; /* owned by the pipeline */
  SitePreview *preview;
  SiteTotals *totals;
  SiteMeter meter;
  gint width, height;    /* as last seen */
  guint retry, expiry;   /* main loop sources, or 0 */
  GstClockTime deadline; /* of the wait for the end */
} SiteCamera;

/* Starts at once. @store outlives the camera. Returns: (transfer full) */
SiteCamera *site_camera_new (SiteCameraConfig *config, SiteStore *store, const gchar *storage);

/* Ends the stream without waiting, so that several cameras can end at once. */
void site_camera_end (SiteCamera *camera);

/* Call it after site_camera_end(). It waits a little for the last events and clips. */
void site_camera_free (SiteCamera *camera);

/* Takes on @config, if that differs in nothing but areas. Returns: whether it has */
gboolean site_camera_update (SiteCamera *camera, SiteCameraConfig *config);

/* Returns: (transfer full) (nullable): the value in use */
gchar *site_camera_get_areas (SiteCamera *camera, SiteAreas areas);

/* Saves @text and applies it. Returns: FALSE if it could not be saved */
gboolean site_camera_draw_areas (SiteCamera *camera, SiteAreas areas, const gchar *text);

gboolean site_camera_is_online (SiteCamera *camera);

/* Gives the size of the last frame. Returns: FALSE if none is known */
gboolean site_camera_get_size (SiteCamera *camera, gint *width, gint *height);

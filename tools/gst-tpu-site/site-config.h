/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The site's file, read and checked. */

#pragma once

#include "site-element.h"

/* A camera's elements, in the order in which they are asked for a property that several have. */
typedef enum {
  SITE_SOURCE,
  SITE_INFER,
  SITE_TRACK,
  SITE_RECORD,
  SITE_META,
  SITE_OVERLAY,
  SITE_CONVERT,
  SITE_FIRST_STAGE, /* from here on, a tpuconvert and a tpuinfer for each further stage */
} SitePlace;

/* Reference-counted. */
typedef struct {
  gchar *name;
  guint line;
  GPtrArray *elements; /* of SiteElement, by SitePlace */
} SiteCameraConfig;

typedef struct {
  gchar *path;
  GInetSocketAddress *listen;
  gchar *storage;
  gchar *password;    /* (nullable) */
  GStrv hosts;        /* (nullable): further names by which the site is reached */
  GPtrArray *cameras; /* of SiteCameraConfig */
} SiteConfig;

/* Starts no element. Returns: (transfer full) (nullable): NULL, with an error that has the line */
SiteConfig *site_config_load (const gchar *path, GError **error);
void site_config_free (SiteConfig *config);

SiteCameraConfig *site_camera_config_ref (SiteCameraConfig *camera);
void site_camera_config_unref (SiteCameraConfig *camera);

/* Returns: (transfer none): the properties of the element at @place */
const GstStructure *site_camera_config_get (const SiteCameraConfig *camera, guint place);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SiteConfig, site_config_free)

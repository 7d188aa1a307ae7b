/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A running site: its file, its store and its cameras. All of it belongs to the main loop. */

#pragma once

#include "site-camera.h"

typedef struct {
  SiteConfig *config;
  SiteStore *store;
  GPtrArray *cameras; /* of SiteCamera, in the file's order */
  gint64 cpu_time;    /* for site_meters_settle() */
} Site;

/* Takes @config, and starts its cameras. Returns: (transfer full) (nullable) */
Site *site_new (SiteConfig *config, GError **error);
void site_free (Site *site);

/* Reads the file again, and touches only the cameras that have changed. A file with a fault
 * changes nothing. It prints what it did. */
void site_reload (Site *site);

/* Returns: (transfer none) (nullable) */
SiteCamera *site_find_camera (Site *site, const gchar *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Site, site_free)

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What outlives the program: events, totals, and the areas that were drawn on the page. They are in
 * an SQLite database in the storage folder. Failures after it is open are printed, and cost only
 * what was being saved. */

#pragma once

#include <json-glib/json-glib.h>

typedef struct _SiteStore SiteStore;

typedef struct {
  const gchar *camera, *label; /* (nullable): only these */
  const gchar *before;         /* (nullable): only those older than the event with this id */
  guint limit;
} SiteEventQuery;

/* Fails if another program has @folder. Returns: (transfer full) (nullable) */
SiteStore *site_store_open (const gchar *folder, GError **error);
void site_store_close (SiteStore *store);

/* Saves @events, a list of JSON objects, and @totals, all or nothing. @hiding stands for what was
 * hidden in their pictures. */
void site_store_add_events (SiteStore *store, const gchar *camera, JsonArray *events,
                            const gchar *hiding, const gchar *totals);

/* Removes the events of @camera that are more than @age seconds old. */
void site_store_expire (SiteStore *store, const gchar *camera, gint64 age);

/* Returns: (transfer full) (nullable): the last that were saved */
gchar *site_store_get_totals (SiteStore *store, const gchar *camera);

/* Returns: (transfer full) (nullable): a JSON list of events, newest first */
gchar *site_store_list_events (SiteStore *store, const SiteEventQuery *query);

/* Returns: (transfer full) (nullable): a JSON list with the number of events in each of the last
 * @hours, for each camera, label and zone or line */
gchar *site_store_count_hours (SiteStore *store, guint hours);

/* Returns: (transfer full) (nullable): the event @id, with its `camera` and `hiding` */
JsonObject *site_store_find_event (SiteStore *store, const gchar *id);

/* Keeps @drawn as the value of a camera's @property, for as long as the site's file has @written.
 * Returns: whether it is saved */
gboolean site_store_set_drawn (SiteStore *store, const gchar *camera, const gchar *property,
                               const gchar *written, const gchar *drawn);

/* Forgets what was drawn unless the file still has @written.
 * Returns: (transfer full) (nullable): what was drawn */
gchar *site_store_get_drawn (SiteStore *store, const gchar *camera, const gchar *property,
                             const gchar *written);

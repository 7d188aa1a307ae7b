/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-store.h"

#include <errno.h>
#include <sqlite3.h>

#define STORE_NAME "site.sqlite3"
#define STORE_VERSION 1

/* The columns `time` and `hour` are by this machine's clock, as the recorder's limits are, since a
 * camera's may be years off. They are in UTC with a fixed width, so they sort as text. `hours`
 * holds what `events` would add up to, so that a plot reads few rows and outlives the events'
 * expiry. */
static const gchar schema[] =
    "BEGIN;"
    "CREATE TABLE events (number INTEGER PRIMARY KEY, id TEXT UNIQUE, camera TEXT, label TEXT,"
    "  time TEXT, hiding TEXT, json TEXT);"
    "CREATE INDEX events_by_camera ON events (camera);"
    "CREATE INDEX events_by_label ON events (label);"
    "CREATE TABLE hours (hour TEXT, camera TEXT, label TEXT, kind TEXT, place TEXT, direction TEXT,"
    "  count INTEGER, PRIMARY KEY (hour, camera, label, kind, place, direction));"
    "CREATE TABLE totals (camera TEXT PRIMARY KEY, counts TEXT);"
    "CREATE TABLE drawn (camera TEXT, property TEXT, written TEXT, value TEXT,"
    "  PRIMARY KEY (camera, property));"
    "PRAGMA user_version = " G_STRINGIFY (STORE_VERSION) ";"
                                                         "COMMIT;";

/* Without these, expiry and a list of one camera's rare label would read all of its events. They
 * only save time, so a store has the same version and opens whether or not it has them. */
static const gchar further_indexes[] =
    "CREATE INDEX IF NOT EXISTS events_by_age ON events (camera, time);"
    "CREATE INDEX IF NOT EXISTS events_by_camera_and_label ON events (camera, label);";

struct _SiteStore {
  sqlite3 *db;
  gboolean is_failing; /* the last statement failed, and that has been said */
};

/* Runs one statement, with a string (nullable) for each of its parameters.
 * @result (optional) gets the first column of the first row, or NULL. */
static gboolean
run (SiteStore *store, gchar **result, const gchar *sql, ...)
{
  sqlite3_stmt *statement = NULL;
  gint status = sqlite3_prepare_v2 (store->db, sql, -1, &statement, NULL);
  va_list values;

  va_start (values, sql);
  for (gint i = 1; status == SQLITE_OK && i <= sqlite3_bind_parameter_count (statement); i++)
    status = sqlite3_bind_text (statement, i, va_arg (values, const gchar *), -1, SQLITE_STATIC);
  va_end (values);
  if (status == SQLITE_OK)
    status = sqlite3_step (statement);
  if (result)
    *result =
        status == SQLITE_ROW ? g_strdup ((const gchar *) sqlite3_column_text (statement, 0)) : NULL;
  sqlite3_finalize (statement);
  if (status == SQLITE_ROW || status == SQLITE_DONE)
    return TRUE;
  if (!store->is_failing)
    g_printerr ("Cannot use %s: %s.\n", sqlite3_db_filename (store->db, "main"),
                sqlite3_errstr (status));
  store->is_failing = TRUE;
  return FALSE;
}

static gint
read_version (void *version, int n_columns, char **values, char **names)
{
  if (g_str_equal (names[0], "user_version"))
    *(gint64 *) version = g_ascii_strtoll (values[0], NULL, 10);
  return 0;
}

SiteStore *
site_store_open (const gchar *folder, GError **error)
{
  /* The lock is taken here and held. With a log, a commit is safe from kill -9 without a sync. */
  static const gchar start[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT;"
                               "PRAGMA user_version;";
  g_autofree gchar *path = g_build_filename (folder, STORE_NAME, NULL);
  SiteStore *store = g_new0 (SiteStore, 1);
  gint64 version = 0;

  if (g_mkdir_with_parents (folder, 0750) != 0)
    g_set_error (error, G_IO_ERROR, g_io_error_from_errno (errno),
                 "Cannot make the folder %s: %s. Set 'storage' to one that this user may write.",
                 folder, g_strerror (errno));
  else if (sqlite3_open (path, &store->db) != SQLITE_OK ||
           sqlite3_exec (store->db, start, read_version, &version, NULL) != SQLITE_OK ||
           (version == 0 && sqlite3_exec (store->db, schema, NULL, NULL, NULL) != SQLITE_OK))
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED, "Cannot open %s: %s. %s", path,
                 sqlite3_errmsg (store->db),
                 sqlite3_errcode (store->db) == SQLITE_BUSY
                     ? "Each running site needs a 'storage' of its own."
                 : sqlite3_errcode (store->db) == SQLITE_CORRUPT ||
                         sqlite3_errcode (store->db) == SQLITE_NOTADB
                     ? "Move the file away to start anew."
                     : "Check that the disk has room, and that this user may write there.");
  else if (version > STORE_VERSION)
    g_set_error (error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                 "%s has version %" G_GINT64_FORMAT
                 ", and this release reads up to %d. Upgrade it.",
                 path, version, STORE_VERSION);
  else {
    sqlite3_exec (store->db, further_indexes, NULL, NULL, NULL);
    return store;
  }
  site_store_close (store);
  return NULL;
}

void
site_store_close (SiteStore *store)
{
  sqlite3_close (store->db);
  g_free (store);
}

static gboolean
add_event (SiteStore *store, const gchar *camera, JsonNode *event, const gchar *hiding)
{
  g_autofree gchar *json = json_to_string (event, FALSE);

  return run (store, NULL,
              "INSERT INTO events (id, camera, label, time, hiding, json) VALUES (json_extract (?3,"
              "  '$.id'), ?1, json_extract (?3, '$.label'), strftime ('%Y-%m-%dT%H:%M:%fZ'), ?2, "
              "?3)",
              camera, hiding, json) &&
         run (store, NULL,
              "INSERT INTO hours VALUES (strftime ('%Y-%m-%dT%H:00:00Z'),"
              "  ?1, ifnull (json_extract (?2, '$.label'), ''), json_extract (?2, '$.kind'),"
              "  coalesce (json_extract (?2, '$.line'), json_extract (?2, '$.zone'), ''),"
              "  ifnull (json_extract (?2, '$.direction'), ''), 1)"
              "ON CONFLICT DO UPDATE SET count = count + 1",
              camera, json);
}

void
site_store_add_events (SiteStore *store, const gchar *camera, JsonArray *events,
                       const gchar *hiding, const gchar *totals)
{
  gboolean is_saved = run (store, NULL, "BEGIN") &&
                      run (store, NULL, "REPLACE INTO totals VALUES (?, ?)", camera, totals);

  for (guint i = 0; is_saved && i < json_array_get_length (events); i++)
    is_saved = add_event (store, camera, json_array_get_element (events, i), hiding);
  if (is_saved && run (store, NULL, "COMMIT"))
    store->is_failing = FALSE;
  else if (!sqlite3_get_autocommit (store->db))
    run (store, NULL, "ROLLBACK");
}

void
site_store_expire (SiteStore *store, const gchar *camera, gint64 age)
{
  g_autofree gchar *ago = g_strdup_printf ("-%" G_GINT64_FORMAT " seconds", age);

  run (store, NULL,
       "DELETE FROM events WHERE camera = ? AND time < strftime ('%Y-%m-%dT%H:%M:%S', 'now', ?)",
       camera, ago);
}

gchar *
site_store_get_totals (SiteStore *store, const gchar *camera)
{
  gchar *totals;

  run (store, &totals, "SELECT counts FROM totals WHERE camera = ?", camera);
  return totals;
}

gchar *
site_store_list_events (SiteStore *store, const SiteEventQuery *query)
{
  /* Only a condition that is spelled out without alternatives can use an index. */
  g_autofree gchar *sql = g_strdup_printf (
      "SELECT json_group_array (json (json)) FROM (SELECT json FROM events WHERE %s AND %s AND %s"
      "  ORDER BY number DESC LIMIT %u)",
      query->camera ? "camera = ?1" : "?1 IS NULL", query->label ? "label = ?2" : "?2 IS NULL",
      query->before ? "number < (SELECT number FROM events WHERE id = ?3)" : "?3 IS NULL",
      query->limit);
  gchar *list;

  run (store, &list, sql, query->camera, query->label, query->before);
  return list;
}

gchar *
site_store_count_hours (SiteStore *store, guint hours)
{
  g_autofree gchar *ago = g_strdup_printf ("-%u hours", hours);
  gchar *list;

  run (store, &list,
       "SELECT json_group_array (json_object ('hour', hour, 'camera', camera, 'label', label,"
       "  'kind', kind, 'place', place, 'direction', direction, 'count', count)) FROM hours "
       "WHERE hour > strftime ('%Y-%m-%dT%H:00:00Z', 'now', ?)",
       ago);
  return list;
}

JsonObject *
site_store_find_event (SiteStore *store, const gchar *id)
{
  g_autofree gchar *json = NULL;
  g_autoptr (JsonNode) event = NULL;

  run (store, &json, "SELECT json_set (json, '$.hiding', hiding) FROM events WHERE id = ?", id);
  event = json ? json_from_string (json, NULL) : NULL;
  return event ? json_node_dup_object (event) : NULL;
}

gboolean
site_store_set_drawn (SiteStore *store, const gchar *camera, const gchar *property,
                      const gchar *written, const gchar *drawn)
{
  return run (store, NULL, "REPLACE INTO drawn VALUES (?, ?, ?, ?)", camera, property, written,
              drawn);
}

gchar *
site_store_get_drawn (SiteStore *store, const gchar *camera, const gchar *property,
                      const gchar *written)
{
  gchar *drawn;

  run (store, NULL, "DELETE FROM drawn WHERE camera = ? AND property = ? AND written IS NOT ?",
       camera, property, written);
  run (store, &drawn, "SELECT value FROM drawn WHERE camera = ? AND property = ? AND written IS ?",
       camera, property, written);
  return drawn;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* bench-store FOLDER COUNT: prints the CPU seconds that a new store of a site takes for COUNT
 * events. Between them it does what the page and `keep-time` ask for, so work that reads the whole
 * store shows as growth. */

#include "site-store.h"

#include <time.h>

#define EVENTS_AT_ONCE 10
#define DAY_SECONDS 86400

/* The door sees only people, and the yard only cars. */
static void
add_events (SiteStore *store, gboolean is_door)
{
  g_autoptr (JsonArray) events = json_array_new ();

  for (guint i = 0; i < EVENTS_AT_ONCE; i++) {
    g_autofree gchar *id = g_uuid_string_random ();
    JsonObject *event = json_object_new ();

    json_object_set_string_member (event, "id", id);
    json_object_set_string_member (event, "kind", "enter");
    json_object_set_string_member (event, "zone", "step");
    json_object_set_string_member (event, "label", is_door ? "person" : "car");
    json_array_add_object_element (events, event);
  }
  site_store_add_events (store, is_door ? "door" : "yard", events, "", "tpu-counts");
}

static void
list (SiteStore *store, const gchar *camera, const gchar *label, gboolean has_any)
{
  g_autofree gchar *events =
      site_store_list_events (store, &(SiteEventQuery){ camera, label, .limit = EVENTS_AT_ONCE });

  if (!events || g_str_equal (events, "[]") == has_any)
    g_error ("The list of events is wrong");
}

int
main (int argc, char **argv)
{
  SiteStore *store = argc == 3 ? site_store_open (argv[1], NULL) : NULL;
  const clock_t start = clock ();

  if (!store)
    return 2;
  for (guint64 i = 0; i < g_ascii_strtoull (argv[2], NULL, 10) / EVENTS_AT_ONCE; i++) {
    add_events (store, i % 2 == 0);
    list (store, NULL, NULL, TRUE);
    list (store, "door", NULL, TRUE);
    list (store, NULL, "person", TRUE);
    list (store, "door", "car", FALSE);
    g_free (site_store_count_hours (store, 24));
    site_store_expire (store, "door", DAY_SECONDS);
  }
  g_print ("%g\n", (gdouble) (clock () - start) / CLOCKS_PER_SEC);
  site_store_close (store);
  return 0;
}

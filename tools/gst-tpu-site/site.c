/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site.h"

#include "site-trial.h"

SiteCamera *
site_find_camera (Site *site, const gchar *name)
{
  for (guint i = 0; i < site->cameras->len; i++) {
    SiteCamera *camera = site->cameras->pdata[i];

    if (g_strcmp0 (camera->config->name, name) == 0)
      return camera;
  }
  return NULL;
}

static void
stop_cameras (GPtrArray *cameras)
{
  for (guint i = 0; i < cameras->len; i++)
    site_camera_end (cameras->pdata[i]);
  for (guint i = 0; i < cameras->len; i++)
    site_camera_free (cameras->pdata[i]);
  g_ptr_array_unref (cameras);
}

/* Makes the cameras those of the site's configuration. Returns: how many were started */
static guint
arrange_cameras (Site *site)
{
  GPtrArray *wanted = site->config->cameras, *cameras = g_ptr_array_new ();
  guint n_started = 0;

  for (guint i = 0; i < wanted->len; i++) {
    SiteCameraConfig *config = wanted->pdata[i];
    SiteCamera *camera = site_find_camera (site, config->name);
    gboolean stays = camera && site_camera_update (camera, config);

    if (stays)
      g_ptr_array_remove (site->cameras, camera);
    g_ptr_array_add (cameras, stays ? camera : NULL);
  }
  /* The old pipeline of a changed camera saves its totals before the new one reads them. */
  stop_cameras (site->cameras);
  site->cameras = cameras;
  for (guint i = 0; i < wanted->len; i++)
    if (!cameras->pdata[i]) {
      cameras->pdata[i] = site_camera_new (wanted->pdata[i], site->store, site->config->storage);
      n_started++;
    }
  return n_started;
}

Site *
site_new (SiteConfig *config, GError **error)
{
  g_autoptr (Site) site = g_new0 (Site, 1);

  site->config = config;
  site->cameras = g_ptr_array_new ();
  if (!(site->store = site_store_open (config->storage, error)))
    return NULL;
  arrange_cameras (site);
  return g_steal_pointer (&site);
}

void
site_free (Site *site)
{
  stop_cameras (site->cameras);
  g_clear_pointer (&site->store, site_store_close);
  site_config_free (site->config);
  g_free (site);
}

static gboolean
needs_restart (const SiteConfig *old, const SiteConfig *new)
{
  g_autofree gchar *was = g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (old->listen));
  g_autofree gchar *is = g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (new->listen));

  return !g_str_equal (was, is) || !g_str_equal (old->storage, new->storage);
}

void
site_reload (Site *site)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SiteConfig) config = site_config_load (site->config->path, &error);

  if (!config) {
    g_printerr ("%s\n", error->message);
  } else if (needs_restart (site->config, config)) {
    g_printerr ("A change of 'listen' or 'storage' needs a restart.\n");
  } else if (site_try_cameras (config, site->config) == 0) {
    site_config_free (site->config);
    site->config = g_steal_pointer (&config);
    g_printerr ("The file was read again. Cameras started anew: %u.\n", arrange_cameras (site));
    return;
  }
  g_printerr ("Nothing was changed.\n");
}

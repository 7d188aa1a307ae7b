/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the cameras of one file, and serves a page about them. It uses only the elements and the
 * public API, so it can be the start of an application of your own: site-camera.c has the pipeline.
 */

#include "site-routes.h"
#include "site-trial.h"

#include <glib-unix.h>
#include <locale.h>

static gboolean
on_end (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

static gboolean
on_hangup (gpointer site)
{
  site_reload (*(Site **) site);
  return G_SOURCE_CONTINUE;
}

/* Returns: FALSE on a fault, which has been printed unless @error is set */
static gboolean
run (const gchar *path, gboolean only_checks, GError **error)
{
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  g_autoptr (SiteConfig) config = NULL;
  g_autoptr (Site) site = NULL;
  g_autoptr (SoupServer) server = NULL;
  g_autoptr (GSocketService) service = NULL;
  guint n_faulty;

  /* A hangup while the plugins and models load is acted on once the loop runs. */
  g_unix_signal_add (SIGHUP, on_hangup, &site);
  gst_init (NULL, NULL);
  if (!(config = site_config_load (path, error)))
    return FALSE;
  n_faulty = site_try_cameras (config, NULL);
  if (only_checks && n_faulty == 0)
    g_print ("%s is right. Cameras: %u.\n", path, config->cameras->len);
  /* The other cameras run while a faulty one is tried again, as when its accelerator is absent. */
  if (only_checks || n_faulty == config->cameras->len)
    return n_faulty == 0;

  if (!(site = site_new (g_steal_pointer (&config), error)))
    return FALSE;
  g_unix_signal_add (SIGINT, on_end, loop);
  g_unix_signal_add (SIGTERM, on_end, loop);
  server = site_routes_new (site);
  if (!(service = site_guard_new (site, server, error)))
    return FALSE;
  g_main_loop_run (loop);
  g_socket_service_stop (service);
  soup_server_disconnect (server);
  return TRUE;
}

int
main (int argc, char **argv)
{
  gboolean only_checks = FALSE, shows_version = FALSE;
  const GOptionEntry options[] = {
    { "check", 0, 0, G_OPTION_ARG_NONE, &only_checks, "Check the file and its models, and exit",
      NULL },
    { "version", 0, 0, G_OPTION_ARG_NONE, &shows_version, "Print the version, and exit", NULL },
    { 0 },
  };
  g_autoptr (GOptionContext) context = g_option_context_new ("FILE.yaml");
  g_autoptr (GError) error = NULL;

  setlocale (LC_CTYPE, "");
  /* ONNX Runtime reads this, and a library may not set it once there are threads. */
  g_setenv ("ORT_DISABLE_TELEMETRY", "1", FALSE);
  g_option_context_set_summary (context, "Runs the cameras that FILE.yaml names, and serves a page "
                                         "about them. SIGHUP reads the file again.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse (context, &argc, &argv, &error) || (argc != 2 && !shows_version)) {
    g_printerr ("%s. See gst-tpu-site --help.\n", error ? error->message : "Name one file");
    return 2;
  }
  if (shows_version) {
    g_print ("gst-tpu-site " PACKAGE_VERSION "\n");
    return 0;
  }
  if (run (argv[1], only_checks, &error))
    return 0;
  if (error)
    g_printerr ("%s\n", error->message);
  return 1;
}

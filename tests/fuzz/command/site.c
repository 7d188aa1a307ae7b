/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One text as a site's file, and as the areas that its page sends. */

#include "tpu-fuzz.h"

#include "site-areas.h"
#include "site-config.h"

#include <gst/tpu/tpu.h>

static void
check_file (GBytes *input)
{
  const gchar *path = tpu_fuzz_write ("site.yaml", input);
  g_autoptr (GError) error = NULL;
  g_autoptr (SiteConfig) config = site_config_load (path, &error);

  g_assert_true (!config == (error != NULL));
  if (!config) {
    g_assert_true (g_str_has_prefix (error->message, path));
    return;
  }
  g_assert_true (config->password || g_inet_address_get_is_loopback (
                                         g_inet_socket_address_get_address (config->listen)));
  /* A value that an element does not take would be a warning, which is fatal here. */
  for (guint c = 0; c < config->cameras->len; c++) {
    const SiteCameraConfig *camera = config->cameras->pdata[c];

    for (guint i = 0; i < camera->elements->len; i++)
      gst_object_unref (
          gst_object_ref_sink (site_element_make (site_camera_config_get (camera, i))));
  }
}

static void
check_areas (GBytes *input, gboolean are_lines)
{
  gsize size;
  const gchar *json = g_bytes_get_data (input, &size);
  g_autoptr (GError) error = NULL;
  g_autofree gchar *text = site_read_areas (json, size, are_lines, &error);
  g_autoptr (GVariant) areas = text ? gst_tpu_parse_areas (text, are_lines, 64, 48, NULL) : NULL;

  g_assert_true (!areas == (error != NULL));
}

void
tpu_fuzz (GBytes *input)
{
  static GstPlugin *plugin;

  if (!plugin)
    plugin = gst_plugin_load_file (PLUGIN_PATH, NULL);
  g_assert_nonnull (plugin);
  check_file (input);
  check_areas (input, TRUE);
  check_areas (input, FALSE);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One text as a site's file, and as the areas that its page sends. */

#include "tpu-fuzz-site.h"

#include "site-areas.h"
#include "site-config.h"

#include <gst/tpu/tpu.h>

/* The page's password is the one file that is read at once, and it could be any on this machine. */
static gboolean
find_foreign_file (SiteYaml *yaml, const gchar *name, yaml_node_t *key, yaml_node_t *value,
                   gpointer is_found, GError **error)
{
  const gchar *text = site_yaml_get_text (value);

  *(gboolean *) is_found |= g_str_equal (name, "password-file") && text && strchr (text, '/');
  return TRUE;
}

static gboolean
names_foreign_file (const gchar *path)
{
  g_autoptr (SiteYaml) yaml = site_yaml_load (path, NULL);
  gboolean is_found = FALSE;

  if (yaml)
    site_yaml_foreach (yaml, yaml_document_get_root_node (&yaml->document), find_foreign_file,
                       &is_found, NULL);
  return is_found;
}

static void
check_file (GBytes *input)
{
  const gchar *path = tpu_fuzz_write ("site.yaml", input);
  g_autoptr (GError) error = NULL;
  g_autoptr (SiteConfig) config = NULL;

  if (names_foreign_file (path))
    return;
  config = site_config_load (path, &error);
  g_assert_true (!config == (error != NULL));
  if (!config) {
    g_assert_true (g_str_has_prefix (error->message, path));
    g_assert_true (g_utf8_validate (error->message, -1, NULL));
    return;
  }
  g_assert_true (config->password || g_inet_address_get_is_loopback (
                                         g_inet_socket_address_get_address (config->listen)));
  /* The elements read their values here. None is started. */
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
  fuzz_site_load_elements ();
  check_file (input);
  check_areas (input, TRUE);
  check_areas (input, FALSE);
}

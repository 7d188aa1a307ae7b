/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-trial.h"

/* Returns: (transfer full) (nullable): why an element with @properties does not start */
static GError *
try_element (const GstStructure *properties)
{
  /* These reach outside the process once they are PAUSED. A camera does so only when PLAYING. */
  static const gchar *const outward[] = { "tpurecord", "tpumeta", NULL };
  gboolean is_outward = g_strv_contains (outward, gst_structure_get_name (properties));
  g_autoptr (GstElement) element = gst_object_ref_sink (site_element_make (properties));
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GstMessage) message = NULL;
  GError *error = NULL;

  gst_element_set_bus (element, bus);
  gst_element_set_state (element, is_outward ? GST_STATE_READY : GST_STATE_PAUSED);
  if ((message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR)))
    gst_message_parse_error (message, &error, NULL);
  gst_element_set_state (element, GST_STATE_NULL);
  gst_bus_set_flushing (bus, TRUE);
  return error;
}

/* The property at fault is the last one without which the error goes away or is another.
 * Returns: its line, or @fallback */
static guint
find_line (const SiteElement *element, const GError *error, guint fallback)
{
  guint line = fallback;

  for (gint i = gst_structure_n_fields (element->properties) - 1; i >= 0; i--) {
    const gchar *name = gst_structure_nth_field_name (element->properties, i);
    g_autoptr (GstStructure) without = gst_structure_copy (element->properties);
    g_autoptr (GError) other = NULL;

    gst_structure_remove_field (without, name);
    other = try_element (without);
    if (other && g_str_equal (other->message, error->message))
      continue;
    gst_structure_get_uint (element->lines, name, &line);
    if (!other)
      break;
  }
  return line;
}

static gboolean
is_equal (gconstpointer a, gconstpointer b)
{
  return gst_structure_is_equal (a, b);
}

static gboolean
try_camera (const SiteConfig *config, const SiteCameraConfig *camera, GPtrArray *passed)
{
  for (guint i = 0; i < camera->elements->len; i++) {
    const SiteElement *element = camera->elements->pdata[i];
    g_autoptr (GError) error = NULL;

    if (g_ptr_array_find_with_equal_func (passed, element->properties, is_equal, NULL))
      continue;
    if ((error = try_element (element->properties))) {
      g_printerr ("%s:%u: %s: %s\n", config->path, find_line (element, error, camera->line),
                  camera->name, error->message);
      return FALSE;
    }
    g_ptr_array_add (passed, element->properties);
  }
  return TRUE;
}

guint
site_try_cameras (const SiteConfig *config, const SiteConfig *running)
{
  g_autoptr (GPtrArray) passed = g_ptr_array_new ();
  guint n_faulty = 0;

  for (guint c = 0; running && c < running->cameras->len; c++) {
    const SiteCameraConfig *camera = running->cameras->pdata[c];

    for (guint i = 0; i < camera->elements->len; i++)
      g_ptr_array_add (passed, (gpointer) site_camera_config_get (camera, i));
  }
  for (guint c = 0; c < config->cameras->len; c++)
    n_faulty += !try_camera (config, config->cameras->pdata[c], passed);
  return n_faulty;
}

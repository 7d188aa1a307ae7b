/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-trial.h"

/* The longest wait for a frame's results. Whatever is slower than that passes. */
#define FRAME_TIME (20 * GST_SECOND)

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
  const gchar *uri = gst_structure_get_string (properties, "uri");
  GError *error = NULL;

  if (uri && g_path_is_absolute (uri) && !g_str_has_prefix (uri, "/dev/") &&
      !g_file_test (uri, G_FILE_TEST_EXISTS))
    return g_error_new (
        G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
        "'uri' names no file that exists. A camera's address begins with rtsp:// or http://.");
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

/* Returns: (transfer full): the properties at @place without the areas, which need not fit a frame
 * that is not the camera's */
static GstStructure *
copy_for_frame (const SiteCameraConfig *camera, guint place)
{
  GstStructure *properties = gst_structure_copy (site_camera_config_get (camera, place));

  if (place != SITE_CONVERT && place < SITE_FIRST_STAGE)
    gst_structure_remove_fields (properties, "zones", "lines", "ignore-areas", "hide-areas", NULL);
  return properties;
}

/* Returns: whether @camera names classes after its first model, with settings that are not in
 * @framed yet. It adds them. */
static gboolean
needs_frame (const SiteCameraConfig *camera, GHashTable *framed)
{
  g_autoptr (GString) settings = g_string_new (NULL);

  for (guint i = 0; i < camera->elements->len; i++) {
    g_autoptr (GstStructure) properties = copy_for_frame (camera, i);
    g_autofree gchar *text = gst_structure_to_string (properties);
    const gchar *model = gst_structure_get_string (properties, "model");

    /* A server may be away for now, which is no fault of the file. */
    if (model && strstr (model, "://"))
      return FALSE;
    if (i != SITE_SOURCE)
      g_string_append (settings, text);
  }
  return (camera->elements->len > SITE_FIRST_STAGE ||
          gst_structure_has_field (site_camera_config_get (camera, SITE_TRACK), "classes") ||
          gst_structure_has_field (site_camera_config_get (camera, SITE_OVERLAY), "hide")) &&
         g_hash_table_add (framed, g_strdup (settings->str));
}

/* Adds the element at @place to @pipeline, after @last. Returns: (transfer none): that element */
static GstElement *
append (GstElement *pipeline, GstElement *last, const SiteCameraConfig *camera, guint place)
{
  g_autoptr (GstStructure) properties = copy_for_frame (camera, place);
  GstElement *element = site_element_make (properties);

  g_object_set_data (G_OBJECT (element), "site-element", camera->elements->pdata[place]);
  gst_bin_add (GST_BIN (pipeline), element);
  gst_element_link (last, element);
  return element;
}

/* An element learns which classes the models before it have only from a frame, so this sends one.
 * Returns: (transfer full) (nullable): the error. @line gets that of the setting that it names. */
static GError *
try_frame (const SiteCameraConfig *camera, guint *line)
{
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  GstElement *last = gst_element_factory_make_full ("videotestsrc", "num-buffers", 1, NULL);
  GstElement *sink = gst_element_factory_make ("fakesink", NULL);
  g_autoptr (GstMessage) message = NULL;
  const SiteElement *element;
  GError *error = NULL;

  gst_bin_add_many (GST_BIN (pipeline), sink, last, NULL);
  last = append (pipeline, last, camera, SITE_CONVERT);
  last = append (pipeline, last, camera, SITE_INFER);
  last = append (pipeline, last, camera, SITE_TRACK);
  for (guint i = SITE_FIRST_STAGE; i < camera->elements->len; i++)
    last = append (pipeline, last, camera, i);
  gst_element_link (append (pipeline, last, camera, SITE_OVERLAY), sink);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), FRAME_TIME,
                                        GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (message && (element = g_object_get_data (G_OBJECT (message->src), "site-element"))) {
    g_autofree gchar *setting = NULL;

    gst_message_parse_error (message, &error, NULL);
    setting = g_strndup (error->message, strcspn (error->message, "= "));
    gst_structure_get_uint (element->lines, setting, line);
  }
  return error;
}

static gboolean
is_equal (gconstpointer a, gconstpointer b)
{
  return gst_structure_is_equal (a, b);
}

static gboolean
try_camera (const SiteConfig *config, const SiteCameraConfig *camera, GPtrArray *passed,
            GHashTable *framed)
{
  g_autoptr (GError) error = NULL;
  guint line = camera->line;

  for (guint i = 0; !error && i < camera->elements->len; i++) {
    const SiteElement *element = camera->elements->pdata[i];

    if (g_ptr_array_find_with_equal_func (passed, element->properties, is_equal, NULL))
      continue;
    if ((error = try_element (element->properties)))
      line = find_line (element, error, line);
    else
      g_ptr_array_add (passed, element->properties);
  }
  if (!error && needs_frame (camera, framed))
    error = try_frame (camera, &line);
  if (error)
    g_printerr ("%s:%u: %s: %s\n", config->path, line, camera->name, error->message);
  return !error;
}

guint
site_try_cameras (const SiteConfig *config, const SiteConfig *running)
{
  g_autoptr (GPtrArray) passed = g_ptr_array_new ();
  g_autoptr (GHashTable) framed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  guint n_faulty = 0;

  for (guint c = 0; running && c < running->cameras->len; c++) {
    const SiteCameraConfig *camera = running->cameras->pdata[c];

    for (guint i = 0; i < camera->elements->len; i++)
      g_ptr_array_add (passed, (gpointer) site_camera_config_get (camera, i));
    needs_frame (camera, framed);
  }
  for (guint c = 0; c < config->cameras->len; c++)
    n_faulty += !try_camera (config, config->cameras->pdata[c], passed, framed);
  return n_faulty;
}

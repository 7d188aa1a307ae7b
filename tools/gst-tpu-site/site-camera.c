/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-camera.h"

#define RETRY_SECONDS 10
#define EXPIRY_SECONDS 3600
#define END_TIME (3 * GST_SECOND)

const gchar *const site_area_names[SITE_N_AREAS] = { "zones", "lines", "ignore-areas" };
static const SitePlace area_places[SITE_N_AREAS] = { SITE_TRACK, SITE_TRACK, SITE_INFER };

/* Saves the totals, and those events of @json (nullable) that were counted or recorded. The others
 * would only bury them. */
static void
save_events (SiteCamera *camera, const gchar *json)
{
  static const gchar *const counted[] = { "cross", "enter", "loiter", NULL };
  g_autoptr (JsonNode) line = json ? json_from_string (json, NULL) : NULL;
  JsonNode *events = line ? json_object_get_member (json_node_get_object (line), "events") : NULL;
  g_autoptr (JsonArray) kept = json_array_new ();
  g_autofree gchar *totals = site_totals_to_string (camera->totals);

  for (guint i = 0; events && i < json_array_get_length (json_node_get_array (events)); i++) {
    JsonObject *event = json_array_get_object_element (json_node_get_array (events), i);

    json_object_set_string_member (event, "camera", camera->config->name);
    if (g_strv_contains (counted, json_object_get_string_member (event, "kind")) ||
        json_object_has_member (event, "snapshot") || json_object_has_member (event, "clip"))
      json_array_add_object_element (kept, json_object_ref (event));
  }
  site_store_add_events (camera->store, camera->config->name, kept, camera->hiding, totals);
}

static gboolean
play (gpointer data)
{
  SiteCamera *camera = data;

  camera->retry = 0;
  /* The bus tells of a failure. */
  gst_element_set_state (camera->pipeline, GST_STATE_PLAYING);
  return G_SOURCE_REMOVE;
}

/* Prints the text of an error or a warning, unless it repeats @last, and keeps it there. The debug
 * text is left out, since another plugin's may have a password. */
static void
report (SiteCamera *camera, GstMessage *message, gchar **last)
{
  g_autoptr (GError) error = NULL;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else
    gst_message_parse_warning (message, &error, NULL);
  if (g_strcmp0 (*last, error->message) != 0)
    g_printerr ("%s: %s\n", camera->config->name, error->message);
  g_free (*last);
  *last = g_strdup (error->message);
}

static gboolean
handle_message (GstBus *bus, GstMessage *message, gpointer data)
{
  SiteCamera *camera = data;

  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_ERROR:
      if (camera->retry)
        break;
      report (camera, message, &camera->fault);
      gst_element_set_state (camera->pipeline, GST_STATE_NULL);
      camera->retry = g_timeout_add_seconds (RETRY_SECONDS, play, camera);
      break;
    case GST_MESSAGE_WARNING:
      report (camera, message, &camera->warning);
      camera->warned_at = g_get_monotonic_time ();
      break;
    case GST_MESSAGE_ELEMENT:
      if (gst_message_has_name (message, "tpu-results") &&
          g_str_equal (GST_MESSAGE_SRC_NAME (message), "events"))
        save_events (camera,
                     gst_structure_get_string (gst_message_get_structure (message), "json"));
      break;
    default:
      break;
  }
  return G_SOURCE_CONTINUE;
}

/* An event goes when its recording does, by the recorder's own limit. */
static gboolean
expire_events (gpointer data)
{
  SiteCamera *camera = data;
  const GValue *age =
      gst_structure_get_value (site_camera_config_get (camera->config, SITE_RECORD), "keep-time");
  g_auto (GValue) time = G_VALUE_INIT;

  if (age && g_value_transform (age, g_value_init (&time, G_TYPE_INT64)) &&
      g_value_get_int64 (&time) > 0)
    site_store_expire (camera->store, camera->config->name,
                       g_value_get_int64 (&time) / (gint64) GST_SECOND);
  return G_SOURCE_CONTINUE;
}

static GstPadProbeReturn
see_frame (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SiteCamera *camera = data;

  site_meter_add_frame (&camera->meter, info->data);
  site_preview_offer (camera->preview, pad, info->data);
  return GST_PAD_PROBE_OK;
}

/* Links @element after the last one, which `sink` is while the pipeline is built. Returns: it */
static GstElement *
append (SiteCamera *camera, GstElement *element)
{
  gst_bin_add (GST_BIN (camera->pipeline), element);
  if (camera->sink)
    gst_element_link (camera->sink, element);
  return camera->sink = element;
}

static GstElement *
append_place (SiteCamera *camera, guint place)
{
  const GstStructure *properties = site_camera_config_get (camera->config, place);
  GstElement *element = site_element_make (properties);

  /* A model that is slow to load must not hold up the page, or the other cameras. */
  if (gst_structure_has_name (properties, "tpuinfer"))
    g_object_set (element, "async-load", TRUE, NULL);
  return append (camera, element);
}

/* Hiding is done once, for all that follows. Drawing is left to the preview. */
static void
append_hiding (SiteCamera *camera)
{
  g_autoptr (GstStructure) drawing =
      gst_structure_copy (site_camera_config_get (camera->config, SITE_OVERLAY));
  const gchar *classes = gst_structure_get_string (drawing, "hide");
  const gchar *areas = gst_structure_get_string (drawing, "hide-areas");
  gboolean hides = (classes && *classes) || (areas && *areas);

  camera->hiding = hides ? g_strconcat (classes ? classes : "", "\n", areas, NULL) : g_strdup ("");
  if (hides) {
    GObject *hider = G_OBJECT (append_place (camera, SITE_OVERLAY));
    g_autofree GParamSpec **specs = NULL;
    guint count;

    specs = g_object_class_list_properties (G_OBJECT_GET_CLASS (hider), &count);
    for (guint i = 0; i < count; i++)
      if (g_str_has_prefix (specs[i]->name, "show-"))
        g_object_set (hider, specs[i]->name, FALSE, NULL);
  }
  gst_structure_remove_fields (drawing, "hide", "hide-areas", NULL);
  /* The page draws the zones itself, and trails would lack the frames that nobody asked for. */
  gst_structure_set (drawing, "show-zones", G_TYPE_BOOLEAN, FALSE, "show-trails", G_TYPE_BOOLEAN,
                     FALSE, NULL);
  /* A label could spell out what a later stage read on a hidden object. */
  if (hides && camera->config->elements->len > SITE_FIRST_STAGE)
    gst_structure_set (drawing, "show-labels", G_TYPE_BOOLEAN, FALSE, NULL);
  camera->preview = site_preview_new (drawing);
}

static void
build (SiteCamera *camera, const gchar *storage)
{
  const SiteCameraConfig *config = camera->config;
  const GstStructure *meta = site_camera_config_get (config, SITE_META);
  g_autoptr (GstPad) last = NULL;

  camera->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  camera->source = camera->meter.source = append_place (camera, SITE_SOURCE);
  /* A file stands in for a camera, which has no end. */
  if (!gst_structure_has_field (site_camera_config_get (config, SITE_SOURCE), "loop"))
    g_object_set (camera->source, "loop", TRUE, NULL);
  if (gst_structure_n_fields (site_camera_config_get (config, SITE_CONVERT)) > 0)
    camera->convert = append_place (camera, SITE_CONVERT);
  camera->infer = append_place (camera, SITE_INFER);
  camera->track = append_place (camera, SITE_TRACK);
  for (guint i = SITE_FIRST_STAGE; i < config->elements->len; i++)
    append_place (camera, i);
  append_hiding (camera);
  g_object_set (append_place (camera, SITE_RECORD), "location", storage, "stream-id", config->name,
                NULL);
  if (gst_structure_n_fields (meta) > 0) {
    append_place (camera, SITE_META);
    if (!gst_structure_has_field (meta, "stream-id"))
      g_object_set (camera->sink, "stream-id", config->name, NULL);
  }
  append (camera, gst_element_factory_make_full ("tpumeta", "name", "events", "events-only", TRUE,
                                                 "post-messages", TRUE, NULL));
  append (camera, gst_element_factory_make_full ("fakesink", "sync", FALSE, "async", FALSE,
                                                 "enable-last-sample", FALSE, NULL));
  last = gst_element_get_static_pad (camera->sink, "sink");
  gst_pad_add_probe (last, GST_PAD_PROBE_TYPE_BUFFER, see_frame, camera, NULL);
}

static GstElement *
get_owner (SiteCamera *camera, SiteAreas areas)
{
  return area_places[areas] == SITE_TRACK ? camera->track : camera->infer;
}

static const gchar *
get_written (SiteCamera *camera, SiteAreas areas)
{
  return gst_structure_get_string (site_camera_config_get (camera->config, area_places[areas]),
                                   site_area_names[areas]);
}

gchar *
site_camera_get_areas (SiteCamera *camera, SiteAreas areas)
{
  gchar *text;

  g_object_get (get_owner (camera, areas), site_area_names[areas], &text, NULL);
  return text;
}

/* Areas that are set again would be tied to the present frame's size, so equal ones are left. */
static void
update_text (GstElement *element, const gchar *property, const gchar *text)
{
  g_autofree gchar *old = NULL;

  g_object_get (element, property, &old, NULL);
  if (g_strcmp0 (old, text) != 0)
    g_object_set (element, property, text, NULL);
}

/* With regions=zones and no zones of its own, the model looks at those that are counted in. */
static gboolean
shares_zones (SiteCamera *camera)
{
  const GstStructure *convert = site_camera_config_get (camera->config, SITE_CONVERT);
  const GValue *regions = gst_structure_get_value (convert, "regions");
  g_autofree gchar *name = regions ? gst_value_serialize (regions) : NULL;

  return g_strcmp0 (name, "zones") == 0 && !gst_structure_has_field (convert, "zones");
}

/* What was drawn on the page counts until the same setting is changed in the file. */
static void
apply_areas (SiteCamera *camera)
{
  const GstStructure *convert = site_camera_config_get (camera->config, SITE_CONVERT);
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func (g_free);

  for (SiteAreas areas = 0; areas < SITE_N_AREAS; areas++) {
    const gchar *written = get_written (camera, areas);
    gchar *drawn =
        site_store_get_drawn (camera->store, camera->config->name, site_area_names[areas], written);

    g_ptr_array_add (texts, drawn ? drawn : g_strdup (written));
    update_text (get_owner (camera, areas), site_area_names[areas], texts->pdata[areas]);
  }
  if (shares_zones (camera))
    update_text (camera->convert, "zones", texts->pdata[SITE_ZONES]);
  site_totals_set_places (camera->totals, gst_structure_get_string (convert, "zones"),
                          texts->pdata[SITE_ZONES], texts->pdata[SITE_LINES]);
}

gboolean
site_camera_draw_areas (SiteCamera *camera, SiteAreas areas, const gchar *text)
{
  if (!site_store_set_drawn (camera->store, camera->config->name, site_area_names[areas],
                             get_written (camera, areas), text))
    return FALSE;
  apply_areas (camera);
  return TRUE;
}

SiteCamera *
site_camera_new (SiteCameraConfig *config, SiteStore *store, const gchar *storage)
{
  g_autofree gchar *saved = site_store_get_totals (store, config->name);
  SiteCamera *camera = g_new0 (SiteCamera, 1);

  camera->config = site_camera_config_ref (config);
  camera->store = store;
  build (camera, storage);
  camera->totals = site_totals_new (camera->track, saved);
  apply_areas (camera);
  /* Events are saved before any request is answered, so a total that was shown is not lost. */
  gst_bus_add_watch_full (GST_ELEMENT_BUS (camera->pipeline), G_PRIORITY_HIGH, handle_message,
                          camera, NULL);
  gst_pipeline_set_auto_flush_bus (GST_PIPELINE (camera->pipeline), FALSE);
  expire_events (camera);
  camera->expiry = g_timeout_add_seconds (EXPIRY_SECONDS, expire_events, camera);
  play (camera);
  return camera;
}

void
site_camera_end (SiteCamera *camera)
{
  camera->deadline = gst_util_get_timestamp () + END_TIME;
  gst_element_send_event (camera->source, gst_event_new_eos ());
}

void
site_camera_free (SiteCamera *camera)
{
  GstBus *bus = GST_ELEMENT_BUS (camera->pipeline);
  gboolean has_ended = FALSE;

  gst_bus_remove_watch (bus);
  for (;;) {
    GstClockTimeDiff left = GST_CLOCK_DIFF (gst_util_get_timestamp (), camera->deadline);
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop (bus, has_ended || camera->retry ? 0 : MAX (left, 0));

    if (!message)
      break;
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS)
      has_ended = TRUE;
    else
      handle_message (bus, message, camera);
  }
  gst_element_set_state (camera->pipeline, GST_STATE_NULL);
  gst_bus_set_flushing (bus, TRUE);
  /* The disk may have been full at the last event. */
  save_events (camera, NULL);
  g_clear_handle_id (&camera->retry, g_source_remove);
  g_clear_handle_id (&camera->expiry, g_source_remove);
  site_totals_free (camera->totals);
  site_preview_free (camera->preview);
  gst_object_unref (camera->pipeline);
  site_camera_config_unref (camera->config);
  g_mutex_clear (&camera->meter.lock);
  g_free (camera->warning);
  g_free (camera->fault);
  g_free (camera->hiding);
  g_free (camera);
}

gboolean
site_camera_update (SiteCamera *camera, SiteCameraConfig *config)
{
  if (config->elements->len != camera->config->elements->len)
    return FALSE;
  for (guint i = 0; i < config->elements->len; i++) {
    g_autoptr (GstStructure) old = gst_structure_copy (site_camera_config_get (camera->config, i));
    g_autoptr (GstStructure) new = gst_structure_copy (site_camera_config_get (config, i));

    for (SiteAreas areas = 0; areas < SITE_N_AREAS; areas++)
      if (area_places[areas] == i) {
        gst_structure_remove_field (old, site_area_names[areas]);
        gst_structure_remove_field (new, site_area_names[areas]);
      }
    if (!gst_structure_is_equal (old, new))
      return FALSE;
  }
  site_camera_config_unref (camera->config);
  camera->config = site_camera_config_ref (config);
  apply_areas (camera);
  return TRUE;
}

gboolean
site_camera_get_size (SiteCamera *camera, gint *width, gint *height)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (camera->sink, "sink");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  if (caps)
    gst_structure_get (gst_caps_get_structure (caps, 0), "width", G_TYPE_INT, &camera->width,
                       "height", G_TYPE_INT, &camera->height, NULL);
  *width = camera->width;
  *height = camera->height;
  return *width > 0;
}

gboolean
site_camera_is_online (SiteCamera *camera)
{
  g_autoptr (GstStructure) stats = NULL;

  g_object_get (camera->source, "stats", &stats, NULL);
  return !camera->retry && g_strcmp0 (gst_structure_get_string (stats, "state"), "online") == 0;
}

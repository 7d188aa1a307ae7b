/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-player-elements.h"

#include "base/tpu-error.h"
#include "tpu-commands.h"

#include <gst/video/video.h>

/* Loads the plugin that was installed with the command, if GStreamer does not search that prefix.
 */
static void
find_plugin (void)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("tpuinfer");
  g_autofree gchar *program = factory ? NULL : g_file_read_link ("/proc/self/exe", NULL);
  g_autofree gchar *folder = NULL, *path = NULL;
  G_GNUC_UNUSED g_autoptr (GstPlugin) plugin = NULL;

  if (!program)
    return;
  folder = g_path_get_dirname (program);
  path = g_build_filename (folder, "..", TPU_LIBDIR, "gstreamer-1.0", "libgsttpu.so", NULL);
  if (g_file_test (path, G_FILE_TEST_EXISTS))
    plugin = gst_plugin_load_file (path, NULL);
}

static gboolean
append (TpuPlayerElements *self, const gchar *name, GstElement **made, GError **error)
{
  GstElement *element = gst_element_factory_make (name, name);

  if (!element) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
                 "GStreamer has no element '%s'. Install %s, or set GST_PLUGIN_PATH.", name,
                 g_str_has_prefix (name, "tpu") ? "gst-tpu's plugin, built with Pango"
                                                : "its base and good plugins");
    return FALSE;
  }
  gst_bin_add (GST_BIN (self->pipeline), element);
  if (self->last)
    gst_element_link_pads_full (self->last, "src", element, "sink", GST_PAD_LINK_CHECK_NOTHING);
  self->last = element;
  *made = element;
  return TRUE;
}

/* Returns: (transfer full) */
static gchar *
describe_values (GParamSpec *spec)
{
  GString *text = g_string_new (NULL);

  if (G_IS_PARAM_SPEC_ENUM (spec)) {
    for (const GEnumValue *value = G_PARAM_SPEC_ENUM (spec)->enum_class->values; value->value_nick;
         value++)
      g_string_append_printf (text, "%s%s", text->len > 0 ? ", " : "one of ", value->value_nick);
  } else if (G_IS_PARAM_SPEC_UINT (spec)) {
    g_string_printf (text, "a whole number from %u to %u", G_PARAM_SPEC_UINT (spec)->minimum,
                     G_PARAM_SPEC_UINT (spec)->maximum);
  } else if (G_IS_PARAM_SPEC_DOUBLE (spec)) {
    g_string_printf (text, "a number from %g, with a decimal point",
                     G_PARAM_SPEC_DOUBLE (spec)->minimum);
  } else if (G_IS_PARAM_SPEC_FLOAT (spec)) {
    g_string_printf (text, "a number up to %g, with a decimal point",
                     G_PARAM_SPEC_FLOAT (spec)->maximum);
  }
  return g_string_free (text, FALSE);
}

static gboolean
set_property (TpuPlayerElements *self, const TpuPlayerProperty *property, GError **error)
{
  g_autoptr (GstElement) element =
      gst_bin_get_by_name (GST_BIN (self->pipeline), property->element);
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), property->name);
  g_autofree gchar *lower = g_ascii_strdown (property->value, -1), *values = NULL;
  g_auto (GValue) value = G_VALUE_INIT;

  if (!spec)
    return tpu_set_usage_error (error, "The installed %s has no %s.", property->element,
                                property->name);
  g_value_init (&value, spec->value_type);
  if (G_VALUE_HOLDS_STRING (&value)) {
    g_value_set_string (&value, property->value);
  } else if (!*lower || g_str_has_suffix (lower, "nan") || !gst_value_deserialize (&value, lower) ||
             g_param_value_validate (spec, &value)) {
    values = describe_values (spec);
    return tpu_set_usage_error (error, "--%s cannot be '%s'. Give %s.", property->name,
                                property->value, values);
  }
  g_object_set_property (G_OBJECT (element), property->name, &value);
  if (element == self->flip)
    self->turns_upright = g_value_get_enum (&value) == GST_VIDEO_ORIENTATION_AUTO;
  return TRUE;
}

/* A failure gets @domain and @code. */
static gboolean
start_element (TpuPlayerElements *self, GstElement *element, GQuark domain, gint code,
               GError **error)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (self->pipeline);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  g_autoptr (GstMessage) message = NULL;
  g_autofree gchar *cause = NULL;
  gboolean started = gst_element_set_state (element, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;

  /* A model on a server loads after the change of state, and a serialized query waits for that. */
  gst_pad_query (pad, drain);
  if ((message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR)))
    cause = tpu_message_get_text (message);
  else if (started)
    return TRUE;
  g_set_error_literal (error, domain, code, cause ? cause : "An element did not start.");
  return FALSE;
}

/* Lets an object keep its id although one of the inferred frames misses it. */
static void
outlast_gaps (GstElement *track, gdouble max_rate)
{
  const GParamSpecInt64 *age =
      G_PARAM_SPEC_INT64 (g_object_class_find_property (G_OBJECT_GET_CLASS (track), "max-age"));
  const gdouble wanted = 2.5 * GST_SECOND / max_rate;

  g_object_set (track, "max-age",
                (gint64) CLAMP (wanted, (gdouble) age->default_value, (gdouble) age->maximum),
                NULL);
}

static gboolean
configure (TpuPlayerElements *self, const TpuPlayerSettings *settings, GError **error)
{
  const TpuSetting *setting;

  self->turns_upright = TRUE;
  g_object_set (self->flip, "video-direction", GST_VIDEO_ORIENTATION_AUTO, NULL);
  for (guint i = 0; (setting = tpu_setting_get (i)); i++) {
    const gchar *text = setting->most > 0 ? NULL : TPU_CONFIG_TEXT (settings->config, setting);

    if (setting->most > 0)
      g_object_set (self->infer, setting->name, TPU_CONFIG_COUNT (settings->config, setting), NULL);
    if (text &&
        !set_property (self, &(TpuPlayerProperty){ "tpuinfer", setting->name, text }, error))
      return FALSE;
  }
  for (const TpuPlayerProperty *property = settings->properties; property->element; property++) {
    if (!set_property (self, property, error))
      return FALSE;
  }
  /* tpuinfer has checked the rate. Frames are chosen ahead of it, where their decoding can be
   * saved. */
  g_object_get (self->infer, "max-rate", &self->max_rate, NULL);
  g_object_set (self->infer, "max-rate", 0.0, NULL);
  if (self->track && self->max_rate > 0)
    outlast_gaps (self->track, self->max_rate);
  return TRUE;
}

gboolean
tpu_player_elements_init (TpuPlayerElements *elements, const TpuPlayerSettings *settings,
                          GError **error)
{
  find_plugin ();
  *elements =
      (TpuPlayerElements){ .pipeline = gst_object_ref_sink (gst_pipeline_new (NULL)),
                           .said = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL) };
  if (!append (elements, "videoconvert", &elements->first, error) ||
      !append (elements, "videoflip", &elements->flip, error) ||
      !append (elements, "tpuconvert", &elements->convert, error) ||
      !append (elements, "tpuinfer", &elements->infer, error) ||
      (settings->tracks && !append (elements, "tputrack", &elements->track, error)) ||
      !append (elements, "tpumeta", &elements->meta, error) ||
      (settings->annotates && !append (elements, "tpuoverlay", &elements->overlay, error)) ||
      !configure (elements, settings, error) ||
      !start_element (elements, elements->convert, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, error))
    return FALSE;
  gst_element_set_state (elements->convert, GST_STATE_NULL);
  /* videoflip has turned the frames, but may pass their tag on. */
  gst_util_set_object_arg (G_OBJECT (elements->convert), "video-direction", "identity");
  gst_element_set_locked_state (elements->infer, TRUE);
  return start_element (elements, elements->infer, TPU_ERROR, TPU_ERROR_MODEL, error);
}

void
tpu_player_elements_clear (TpuPlayerElements *elements)
{
  if (!elements->pipeline)
    return;
  if (elements->infer)
    gst_element_set_locked_state (elements->infer, FALSE);
  /* From READY the pipeline takes along the children that were started on their own. */
  gst_element_set_state (elements->pipeline, GST_STATE_READY);
  gst_element_set_state (elements->pipeline, GST_STATE_NULL);
  gst_clear_object (&elements->pipeline);
  g_hash_table_unref (elements->said);
}

void
tpu_player_elements_tell (TpuPlayerElements *elements, gchar *text)
{
  if (g_hash_table_add (elements->said, text))
    tpu_command_say ("%s", text);
}

gchar *
tpu_message_get_text (GstMessage *message)
{
  g_autoptr (GError) error = NULL;

  if (message->type == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else if (message->type == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &error, NULL);
  else
    gst_message_parse_info (message, &error, NULL);
  return g_strdup (error->message);
}

/* videoflip keeps the turn that a tag asked for, even through NULL. */
static void
renew_flip (TpuPlayerElements *self)
{
  GstBin *bin = GST_BIN (self->pipeline);

  gst_bin_remove (bin, self->flip);
  self->flip = gst_element_factory_make_full ("videoflip", "video-direction",
                                              GST_VIDEO_ORIENTATION_AUTO, NULL);
  gst_bin_add (bin, self->flip);
  gst_element_link_pads_full (self->first, "src", self->flip, "sink", GST_PAD_LINK_CHECK_NOTHING);
  gst_element_link_pads_full (self->flip, "src", self->convert, "sink", GST_PAD_LINK_CHECK_NOTHING);
}

void
tpu_player_elements_reset (TpuPlayerElements *elements)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (elements->infer, "sink");

  gst_pad_send_event (pad, gst_event_new_flush_start ());
  gst_element_set_state (elements->pipeline, GST_STATE_NULL);
  gst_pad_send_event (pad, gst_event_new_flush_stop (TRUE));
  /* A bin that fails to start takes even its locked children back. */
  gst_element_set_state (elements->infer, GST_STATE_PLAYING);
  if (elements->turns_upright)
    renew_flip (elements);
}

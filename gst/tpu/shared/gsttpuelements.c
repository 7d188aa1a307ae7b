/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuelements.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "regions/tpu-targets.h"

void
gst_tpu_add_video_templates (GstElementClass *klass)
{
  g_autoptr (GstCaps) caps = tpu_video_caps_new ();

  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps,
                                              GST_TYPE_TPU_SINK_PAD));
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps,
                                              GST_TYPE_TPU_VIDEO_PAD));
}

GType
gst_tpu_register_enum (GType *type, const gchar *name, const GEnumValue *values)
{
  if (g_once_init_enter (type))
    g_once_init_leave (type, g_enum_register_static (name, values));
  return *type;
}

void
gst_tpu_install_properties (GObjectClass *klass, GParamSpec **specs, guint count)
{
  for (guint id = 1; id < count; id++)
    g_object_class_install_property (klass, id, specs[id]);
}

GstFlowReturn
gst_tpu_prepare_in_place (GstBaseTransform *transform, GstBuffer *input, GstBuffer **output)
{
  *output = gst_buffer_is_writable (input) ? input : tpu_buffer_share (input);
  return GST_FLOW_OK;
}

void
gst_tpu_store_value (gpointer field, const GValue *value)
{
  switch (G_TYPE_FUNDAMENTAL (G_VALUE_TYPE (value))) {
    case G_TYPE_STRING:
      g_free (*(gchar **) field);
      *(gchar **) field = g_value_dup_string (value);
      break;
    case G_TYPE_BOOLEAN:
      *(gboolean *) field = g_value_get_boolean (value);
      break;
    case G_TYPE_ENUM:
      *(gint *) field = g_value_get_enum (value);
      break;
    case G_TYPE_UINT:
      *(guint *) field = g_value_get_uint (value);
      break;
    case G_TYPE_INT64:
      *(gint64 *) field = g_value_get_int64 (value);
      break;
    default:
      *(gfloat *) field = g_value_get_float (value);
  }
}

void
gst_tpu_load_value (gconstpointer field, GValue *value)
{
  switch (G_TYPE_FUNDAMENTAL (G_VALUE_TYPE (value))) {
    case G_TYPE_STRING:
      g_value_set_string (value, *(gchar *const *) field);
      break;
    case G_TYPE_BOOLEAN:
      g_value_set_boolean (value, *(const gboolean *) field);
      break;
    case G_TYPE_ENUM:
      g_value_set_enum (value, *(const gint *) field);
      break;
    case G_TYPE_UINT:
      g_value_set_uint (value, *(const guint *) field);
      break;
    case G_TYPE_INT64:
      g_value_set_int64 (value, *(const gint64 *) field);
      break;
    default:
      g_value_set_float (value, *(const gfloat *) field);
  }
}

static GError *
translate (const GError *error, const gchar *text)
{
  switch (error->domain == TPU_ERROR ? error->code : TPU_ERROR_FAILED) {
    case TPU_ERROR_NOT_FOUND:
    case TPU_ERROR_DEVICE:
    case TPU_ERROR_UNAVAILABLE:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, text);
    case TPU_ERROR_READ:
    case TPU_ERROR_MODEL:
    case TPU_ERROR_LABELS:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, text);
    case TPU_ERROR_WRITE:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE, text);
    case TPU_ERROR_NO_SPACE:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT, text);
    case TPU_ERROR_UNTRUSTED:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED, text);
    case TPU_ERROR_BACKEND:
      return g_error_new_literal (GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT, text);
    case TPU_ERROR_SETTINGS:
    case TPU_ERROR_DECODER:
    case TPU_ERROR_LIMIT:
      return g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text);
    default:
      return g_error_new_literal (GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, text);
  }
}

void
gst_tpu_post (GstElement *element, GstMessageType type, const GError *error, const gchar *sequel)
{
  g_autofree gchar *text = g_strjoin (" ", error->message, sequel, NULL);
  g_autoptr (GError) posted = translate (error, text);

  gst_element_post_message (element,
                            type == GST_MESSAGE_ERROR
                                ? gst_message_new_error (GST_OBJECT (element), posted, NULL)
                                : gst_message_new_warning (GST_OBJECT (element), posted, NULL));
}

void
gst_tpu_warn_once (GstElement *element, gboolean *warned, const gchar *text)
{
  if (!*warned)
    GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS, ("%s", text), (NULL));
  *warned = TRUE;
}

void
gst_tpu_class_check_clear (GstTpuClassCheck *check)
{
  g_clear_pointer (&check->filter, tpu_class_filter_unref);
  check->is_spelt = check->has_warned = check->has_started = FALSE;
}

gboolean
gst_tpu_require_classes (GstElement *element, GstTpuClassCheck *check, const TpuClassFilter *filter,
                         const TpuResults *results)
{
  const TpuInference *models = (const TpuInference *) results->inferences->data;
  guint count = results->inferences->len;
  gboolean has_places = FALSE;
  TpuTargets targets;

  if (check->has_started)
    return TRUE;
  for (guint i = 0; i < count; i++)
    has_places |= models[i].scope.decoder && models[i].scope.gives == TPU_GIVES_PLACES;
  if (filter && has_places && !results->upstream && !tpu_targets_are_open (models, count)) {
    targets = tpu_targets_find (filter, models, count, FALSE, NULL);
    if (targets.n_unmatched == targets.n_names) {
      GST_ELEMENT_ERROR (
          element, RESOURCE, SETTINGS,
          ("classes= names '%s', but no model before this element can find that, so no object "
           "would ever be chosen. Name a label or a class number that gst-tpu inspect --json "
           "lists; if it lists no labels, set labels= on tpuinfer.",
           targets.unmatched),
          (NULL));
      return FALSE;
    }
  }
  check->has_started = TRUE;
  return TRUE;
}

void
gst_tpu_check_classes (GstElement *element, GstTpuClassCheck *check, TpuClassFilter *filter,
                       const TpuResults *results, const gchar *property, const gchar *fate)
{
  g_autofree gchar *text = NULL;
  const gchar *stranger;

  if (filter != check->filter) {
    g_clear_pointer (&check->filter, tpu_class_filter_unref);
    check->is_spelt = check->has_warned = FALSE;
    check->filter = filter ? tpu_class_filter_ref (filter) : NULL;
  }
  if (!filter || check->has_warned)
    return;
  if (tpu_class_filter_lacks_labels (filter, results))
    text = g_strdup_printf ("%s= names labels, but some results have none, so those are %s. Set "
                            "labels= on tpuinfer, or give class numbers.",
                            property, fate);
  else if (!check->is_spelt && (stranger = tpu_class_filter_find_stranger (filter, results)))
    text = g_strdup_printf ("%s= names '%s', but no model before this element has that label. "
                            "Check it against the list that gst-tpu inspect --json gives.",
                            property, stranger);
  check->is_spelt |= results->inferences->len > 0;
  if (text)
    gst_tpu_warn_once (element, &check->has_warned, text);
}

void
gst_tpu_post_notes (GstElement *element, const TpuDecoder *decoder,
                    const TpuInputSettings *settings)
{
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (decoder, settings);

  for (guint i = 0; i < notes->len; i++) {
    const TpuNote *note = notes->pdata[i];
    g_autoptr (GError) info =
        g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, note->text);

    /* Of an info message, gst-launch prints only the debug text. */
    gst_element_post_message (
        element, note->warning ? gst_message_new_warning (GST_OBJECT (element), info, NULL)
                               : gst_message_new_info (GST_OBJECT (element), info, note->text));
  }
}

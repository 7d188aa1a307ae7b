/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpumessages.h"

#include "base/tpu-error.h"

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
gst_tpu_post_message_at (const GstTpuPlace *place, GstElement *element, GstMessageType type,
                         const GError *error, GstStructure *details)
{
  gboolean is_info = type == GST_MESSAGE_INFO;

  gst_debug_log (place->category, is_info ? GST_LEVEL_INFO : GST_LEVEL_WARNING, place->file,
                 place->function, place->line, G_OBJECT (element), "%s: %s",
                 gst_message_type_get_name (type), error->message);
  /* Of an info message, gst-launch prints only the debug text, so that is the text itself. */
  if (is_info)
    gst_element_post_message (element, gst_message_new_info_with_details (GST_OBJECT (element),
                                                                          (GError *) error,
                                                                          error->message, details));
  else
    gst_element_message_full_with_details (element, type, error->domain, error->code,
                                           g_strdup (error->message), NULL, place->file,
                                           place->function, place->line, details);
}

void
gst_tpu_post_at (const GstTpuPlace *place, GstElement *element, GstMessageType type,
                 const GError *error, const gchar *sequel)
{
  g_autofree gchar *text = g_strjoin (" ", error->message, sequel, NULL);
  g_autoptr (GError) posted = translate (error, text);

  gst_tpu_post_message_at (place, element, type, posted, NULL);
}

static void
post_about_settings (const GstTpuPlace *place, GstElement *element, GstMessageType type,
                     const gchar *text)
{
  g_autoptr (GError) error =
      g_error_new_literal (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS, text);

  gst_tpu_post_message_at (place, element, type, error, NULL);
}

void
gst_tpu_warn_once_at (const GstTpuPlace *place, GstElement *element, gboolean *warned,
                      const gchar *text)
{
  if (!*warned)
    post_about_settings (place, element, GST_MESSAGE_WARNING, text);
  *warned = TRUE;
}

void
gst_tpu_post_notes_at (const GstTpuPlace *place, GstElement *element, const TpuDecoder *decoder,
                       const TpuInputSettings *settings)
{
  g_autoptr (GPtrArray) notes = tpu_decoder_get_notes (decoder, settings);

  for (guint i = 0; i < notes->len; i++) {
    const TpuNote *note = notes->pdata[i];

    post_about_settings (place, element, note->warning ? GST_MESSAGE_WARNING : GST_MESSAGE_INFO,
                         note->text);
  }
}

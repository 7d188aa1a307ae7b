/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A pad probe that gives the application an editor for each frame. */

#include "gsttpueditor-private.h"
#include "gsttpuvideo-private.h"

typedef struct {
  gchar *model;
  GstTpuEditFunc func;
  gpointer user_data;
  GDestroyNotify notify;
} Probe;

static void
probe_free (gpointer data)
{
  Probe *probe = data;

  if (probe->notify)
    probe->notify (probe->user_data);
  g_free (probe->model);
  g_free (probe);
}

/* Replaces @buffer if it has to change and is not writable. */
static gboolean
edit_buffer (const Probe *probe, const GstCaps *caps, GstBuffer **buffer, GError **error)
{
  g_autoptr (GstTpuEditor) editor = gst_tpu_editor_new (*buffer, caps, probe->model, error);

  if (!editor)
    return FALSE;
  probe->func (editor, *buffer, probe->user_data);
  if (!editor->results)
    return TRUE;
  *buffer = tpu_buffer_make_writable (*buffer);
  return gst_tpu_editor_apply (editor, *buffer, error);
}

static gboolean
edit_list (const Probe *probe, const GstCaps *caps, GstBufferList **list, GError **error)
{
  gboolean ok = TRUE;

  *list = gst_buffer_list_make_writable (*list);
  for (guint i = 0; ok && i < gst_buffer_list_length (*list); i++) {
    GstBuffer *buffer = gst_buffer_ref (gst_buffer_list_get (*list, i));

    gst_buffer_list_remove (*list, i, 1);
    ok = edit_buffer (probe, caps, &buffer, error);
    gst_buffer_list_insert (*list, (gint) i, buffer);
  }
  return ok;
}

static GstPadProbeReturn
on_data (GstPad *pad, GstPadProbeInfo *info, gpointer probe)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstElement) element = NULL;
  g_autoptr (GError) error = NULL;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER
          ? edit_buffer (probe, caps, (GstBuffer **) &info->data, &error)
          : edit_list (probe, caps, (GstBufferList **) &info->data, &error))
    return GST_PAD_PROBE_OK;

  /* Passing the frame on would show what the application meant to have hidden or removed. */
  element = gst_pad_get_parent_element (pad);
  if (element)
    GST_ELEMENT_ERROR (element, STREAM, FAILED, ("%s", error->message),
                       ("in the edit probe on pad %s", GST_PAD_NAME (pad)));
  gst_mini_object_unref (g_steal_pointer (&info->data));
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
}

gulong
gst_tpu_pad_add_edit_probe (GstPad *pad, const gchar *model, GstTpuEditFunc func,
                            gpointer user_data, GDestroyNotify notify)
{
  Probe *probe;

  g_return_val_if_fail (GST_IS_PAD (pad) && model != NULL && func != NULL, 0);
  probe = g_new (Probe, 1);
  *probe = (Probe){ g_strdup (model), func, user_data, notify };
  return gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
                            on_data, probe, probe_free);
}

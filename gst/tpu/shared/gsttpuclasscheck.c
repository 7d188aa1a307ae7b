/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuclasscheck.h"

#include "regions/tpu-targets.h"

void
gst_tpu_class_check_clear (GstTpuClassCheck *check)
{
  g_clear_pointer (&check->filter, tpu_class_filter_unref);
  check->is_spelt = check->has_warned = check->has_started = FALSE;
}

gboolean
gst_tpu_require_classes_at (const GstTpuPlace *place, GstElement *element, GstTpuClassCheck *check,
                            const TpuClassFilter *filter, const TpuResults *results)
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
      g_autoptr (GError) error = g_error_new (
          GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
          "classes= names '%s', but no model before this element can find that, so no object "
          "would ever be chosen. Name a label or a class number that gst-tpu inspect --json "
          "lists; if it lists no labels, set labels= on tpuinfer.",
          targets.unmatched);

      gst_tpu_post_message_at (place, element, GST_MESSAGE_ERROR, error, NULL);
      return FALSE;
    }
  }
  check->has_started = TRUE;
  return TRUE;
}

void
gst_tpu_check_classes_at (const GstTpuPlace *place, GstElement *element, GstTpuClassCheck *check,
                          TpuClassFilter *filter, const TpuResults *results, const gchar *property,
                          const gchar *fate)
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
    gst_tpu_warn_once_at (place, element, &check->has_warned, text);
}

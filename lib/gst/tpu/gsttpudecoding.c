/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpudecoding-private.h"

#include "base/tpu-error.h"
#include "decode/tpu-proposals.h"

#define IS_DECODING(object) G_TYPE_CHECK_INSTANCE_TYPE (object, GST_TYPE_TPU_DECODING)

struct _GstTpuDecoding {
  GObject parent;
  GstTpuDecoderRun *run; /* NULL once the handler has returned */
};

typedef GObjectClass GstTpuDecodingClass;

G_DEFINE_TYPE (GstTpuDecoding, gst_tpu_decoding, G_TYPE_OBJECT);

static void
gst_tpu_decoding_init (GstTpuDecoding *self)
{
}

static void
gst_tpu_decoding_class_init (GstTpuDecodingClass *klass)
{
}

void
tpu_decoding_install_signal (GObjectClass *klass)
{
  g_signal_new ("decode", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0,
                g_signal_accumulator_true_handled, NULL, NULL, G_TYPE_BOOLEAN, 1,
                GST_TYPE_TPU_DECODING);
}

void
tpu_decoding_emit (GstTpuDecoderRun *run, gpointer element)
{
  GstTpuDecoding *self = g_object_new (GST_TYPE_TPU_DECODING, NULL);
  gboolean is_handled = FALSE;

  self->run = run;
  g_signal_emit_by_name (element, "decode", self, &is_handled);
  self->run = NULL;
  g_object_unref (self);
  /* A handler that raised an exception has not found nothing, and hiding must know that. */
  if (!is_handled)
    run->fail (run, "No handler of tpuinfer's signal 'decode' returned true. Connect one that does "
                    "so once it has made its proposals, or set another decoder.");
}

/* Returns: whether @self may still be used, and nothing has been refused */
static gboolean
check (GstTpuDecoding *self, GError **error)
{
  const GError *failure;

  g_return_val_if_fail (IS_DECODING (self), FALSE);
  if (!self->run) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_DECODER,
                         "A decoding can be used only until the handler of 'decode' returns.");
    return FALSE;
  }
  if ((failure = tpu_proposals_get_error (self->run)))
    g_propagate_error (error, g_error_copy (failure));
  return failure == NULL;
}

void
gst_tpu_decoding_get_input_size (GstTpuDecoding *decoding, guint *width, guint *height)
{
  *width = *height = 0;
  g_return_if_fail (IS_DECODING (decoding) && decoding->run);
  *width = decoding->run->input_width;
  *height = decoding->run->input_height;
}

gfloat
gst_tpu_decoding_get_threshold (GstTpuDecoding *decoding)
{
  g_return_val_if_fail (IS_DECODING (decoding) && decoding->run, 0);
  return decoding->run->threshold;
}

const gchar *
gst_tpu_decoding_get_output_name (GstTpuDecoding *decoding, guint index)
{
  g_return_val_if_fail (IS_DECODING (decoding) && decoding->run, NULL);
  return index < decoding->run->n_outputs ? decoding->run->outputs[index].name : NULL;
}

GBytes *
gst_tpu_decoding_get_output (GstTpuDecoding *decoding, const gchar *name, const gint64 **shape,
                             guint *rank, GError **error)
{
  g_autoptr (GString) complaint = NULL;

  *shape = NULL;
  *rank = 0;
  g_return_val_if_fail (name != NULL, NULL);
  if (!check (decoding, error))
    return NULL;
  for (guint i = 0; i < decoding->run->n_outputs; i++) {
    const GstTpuDecoderOutput *output = &decoding->run->outputs[i];

    if (g_str_equal (output->name, name)) {
      *shape = output->shape;
      *rank = output->rank;
      return tpu_proposals_get_values (decoding->run, i);
    }
  }
  complaint = g_string_new (NULL);
  g_string_printf (complaint, "There is no output '%s'. Use one of", name);
  for (guint i = 0; i < decoding->run->n_outputs; i++)
    g_string_append_printf (complaint, "%s '%s'", i > 0 ? "," : "", decoding->run->outputs[i].name);
  decoding->run->fail (decoding->run, g_string_append_c (complaint, '.')->str);
  check (decoding, error);
  return NULL;
}

gint
gst_tpu_decoding_add_box (GstTpuDecoding *decoding, gint class_index, gfloat score, gfloat x,
                          gfloat y, gfloat width, gfloat height, GError **error)
{
  gint object = GST_TPU_DECODER_REFUSED;

  if (check (decoding, NULL))
    object = decoding->run->add_box (decoding->run, class_index, score, x, y, width, height);
  check (decoding, error);
  return object;
}

gint
gst_tpu_decoding_add_corners (GstTpuDecoding *decoding, gint class_index, gfloat score,
                              const gfloat *corners, guint length, GError **error)
{
  gint object = GST_TPU_DECODER_REFUSED;

  if (check (decoding, NULL) && length != 8)
    decoding->run->fail (decoding->run, "Give corners as 8 numbers: x and y of each.");
  if (check (decoding, NULL))
    object = decoding->run->add_corners (decoding->run, class_index, score, corners);
  check (decoding, error);
  return object;
}

gboolean
gst_tpu_decoding_add_keypoint (GstTpuDecoding *decoding, gint object, const gchar *name, gfloat x,
                               gfloat y, gfloat score, GError **error)
{
  if (check (decoding, NULL))
    decoding->run->add_keypoint (decoding->run, object, name, x, y, score);
  return check (decoding, error);
}

gboolean
gst_tpu_decoding_add_text (GstTpuDecoding *decoding, gint owner, const gchar *text, gfloat score,
                           GError **error)
{
  if (check (decoding, NULL))
    decoding->run->add_text (decoding->run, owner, text, score);
  return check (decoding, error);
}

gboolean
gst_tpu_decoding_add_values (GstTpuDecoding *decoding, gint owner, const gchar *name,
                             const gfloat *values, guint length, GError **error)
{
  if (check (decoding, NULL))
    decoding->run->add_values (decoding->run, owner, name, values, length);
  return check (decoding, error);
}

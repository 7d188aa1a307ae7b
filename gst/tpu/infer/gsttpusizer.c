/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpusizer.h"

#include "gsttpuinferdebug.h"

/* Enough for the shapes in a folder of photos. Each size may have instances of its own. */
#define MOST_SIZES 8
#define MOST_USES 16

/* A model at one size. */
typedef struct {
  GstElement *element;
  TpuVisionModel *model;
  TpuSize size;
  guint priority;
  guint n_uses;
  gint is_loaded;        /* atomic */
  TpuVisionModel *sized; /* (nullable): NULL, once loaded, if @model cannot have @size */
} Binding;

struct _GstTpuSizer {
  GstElement *element;
  GQueue bindings;  /* Binding, the last used first; all are of one model and priority */
  Binding *loading; /* (nullable): what @thread works on */
  GThread *thread;
};

static void
binding_free (gpointer data)
{
  Binding *binding = data;

  g_clear_pointer (&binding->sized, tpu_vision_model_unref);
  tpu_vision_model_unref (binding->model);
  g_free (binding);
}

static gpointer
load (gpointer data)
{
  Binding *binding = data;
  const gchar *name = binding->model->name;
  g_autoptr (GError) error = NULL;

  binding->sized = tpu_vision_model_fit (binding->model, binding->size, binding->priority, &error);
  if (binding->sized) {
    TpuSize size = tpu_decoder_get_size (binding->sized->decoder);

    GST_INFO_OBJECT (binding->element, "'%s' has loaded at %ux%u", name, size.width, size.height);
  } else {
    GST_INFO_OBJECT (binding->element, "'%s' keeps its own size, and not %ux%u. %s", name,
                     binding->size.width, binding->size.height, error->message);
  }
  g_atomic_int_set (&binding->is_loaded, TRUE);
  return NULL;
}

/* Waits for the thread, if there is one, and keeps what it has loaded. */
static void
finish_loading (GstTpuSizer *sizer)
{
  g_clear_pointer (&sizer->thread, g_thread_join);
  if (sizer->loading)
    g_queue_push_head (&sizer->bindings, g_steal_pointer (&sizer->loading));
}

GstTpuSizer *
gst_tpu_sizer_new (GstElement *element)
{
  GstTpuSizer *sizer = g_new0 (GstTpuSizer, 1);

  sizer->element = element;
  return sizer;
}

void
gst_tpu_sizer_clear (GstTpuSizer *sizer)
{
  finish_loading (sizer);
  g_queue_clear_full (&sizer->bindings, binding_free);
}

void
gst_tpu_sizer_free (GstTpuSizer *sizer)
{
  gst_tpu_sizer_clear (sizer);
  g_free (sizer);
}

/* Drops the bindings of other models and priorities. Returns: (transfer none) (nullable): that of
 * @size, which moves to the head */
static Binding *
find (GstTpuSizer *sizer, const TpuVisionModel *model, TpuSize size, guint priority)
{
  Binding *found = NULL;

  for (guint left = sizer->bindings.length; left > 0; left--) {
    Binding *binding = g_queue_pop_head (&sizer->bindings);

    if (binding->model != model || binding->priority != priority)
      binding_free (binding);
    else if (tpu_size_equal (binding->size, size))
      found = binding;
    else
      g_queue_push_tail (&sizer->bindings, binding);
  }
  if (found) {
    found->n_uses = MIN (found->n_uses + 1, MOST_USES);
    g_queue_push_head (&sizer->bindings, found);
  }
  return found;
}

/* Drops the size that was used least, so that the rare shapes in a folder take turns in one place,
 * and the common ones stay. The counts fade, since a folder's shapes may change. */
static void
make_room (GstTpuSizer *sizer)
{
  Binding *least = g_queue_peek_tail (&sizer->bindings);

  for (GList *link = sizer->bindings.tail; link; link = link->prev) {
    Binding *binding = link->data;

    binding->n_uses -= binding->n_uses > 0;
    if (binding->n_uses < least->n_uses)
      least = binding;
  }
  g_queue_remove (&sizer->bindings, least);
  binding_free (least);
}

TpuVisionModel *
gst_tpu_sizer_bind (GstTpuSizer *sizer, TpuVisionModel *model, TpuSize size, guint priority,
                    gboolean wait)
{
  Binding *binding;

  if (sizer->loading && (wait || g_atomic_int_get (&sizer->loading->is_loaded)))
    finish_loading (sizer);
  binding = find (sizer, model, size, priority);
  if (!binding && !sizer->loading &&
      !tpu_size_equal (size, tpu_decoder_get_size (model->decoder))) {
    const Binding wanted = { sizer->element, tpu_vision_model_ref (model), size,
                             .priority = priority };

    if (sizer->bindings.length == MOST_SIZES)
      make_room (sizer);
    sizer->loading = g_memdup2 (&wanted, sizeof wanted);
    if (wait) {
      load (binding = sizer->loading);
      finish_loading (sizer);
    } else {
      sizer->thread = g_thread_new ("tpu-load", load, sizer->loading);
    }
  }
  return binding && binding->sized ? binding->sized : model;
}

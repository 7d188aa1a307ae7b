/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The boxed types of the public results. A language binding copies a boxed value that it is only
 * lent, so what a program keeps does not depend on the buffer. Copies are cheap: they share the
 * attributes and labels, which never change. */

#include "gsttpu-private.h"

/* An event that owns the class which it points to. */
typedef struct {
  GstTpuEvent event;
  TpuClass what;
} OwnedEvent;

static gpointer
copy_meta (gpointer data)
{
  GstTpuMeta *meta = g_memdup2 (data, sizeof (GstTpuMeta));

  tpu_results_ref (meta->results);
  return meta;
}

static void
free_meta (gpointer data)
{
  tpu_results_unref (((GstTpuMeta *) data)->results);
  g_free (data);
}

/* The boxed type needs another name, since the element tpumeta is registered as GstTpuMeta. */
typedef GstTpuMeta TpuMeta;
G_DEFINE_BOXED_TYPE (TpuMeta, gst_tpu_meta, copy_meta, free_meta);

static gpointer
copy_object (gpointer data)
{
  TpuObject object = tpu_object_copy (data);

  return g_memdup2 (&object, sizeof (object));
}

static void
free_object (gpointer data)
{
  tpu_object_clear (data);
  g_free (data);
}

G_DEFINE_BOXED_TYPE (GstTpuObject, gst_tpu_object, copy_object, free_object);

static gpointer
copy_class (gpointer data)
{
  TpuClass what = tpu_class_copy (data);

  return g_memdup2 (&what, sizeof what);
}

static void
free_class (gpointer data)
{
  tpu_class_clear (data);
  g_free (data);
}

G_DEFINE_BOXED_TYPE (GstTpuClass, gst_tpu_class, copy_class, free_class);

static gpointer
copy_mask (gpointer data)
{
  TpuMask *mask = g_memdup2 (data, sizeof (TpuMask));

  g_bytes_ref (mask->cells);
  return mask;
}

static void
free_mask (gpointer data)
{
  g_bytes_unref (((TpuMask *) data)->cells);
  g_free (data);
}

G_DEFINE_BOXED_TYPE (GstTpuMask, gst_tpu_mask, copy_mask, free_mask);

static gpointer
copy_event (gpointer data)
{
  OwnedEvent *owned = g_new0 (OwnedEvent, 1);

  owned->event = *(const GstTpuEvent *) data;
  if (owned->event.what) {
    owned->what = tpu_class_copy ((const TpuClass *) owned->event.what);
    owned->event.what = (const GstTpuClass *) &owned->what;
  }
  return owned;
}

static void
free_event (gpointer data)
{
  tpu_class_clear (&((OwnedEvent *) data)->what);
  g_free (data);
}

G_DEFINE_BOXED_TYPE (GstTpuEvent, gst_tpu_event, copy_event, free_event);

gboolean
gst_tpu_meta_dup_event (const GstTpuMeta *meta, guint index, GstTpuEvent **event)
{
  GstTpuEvent lent = { 0 };
  gboolean exists = gst_tpu_meta_get_event (meta, index, &lent);

  *event = copy_event (&lent);
  return exists;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Loads tpuinfer's model: in the state change that starts it, or in the background. */

#include "gsttpuinfer.h"

#include "store/tpu-address.h"
#define GST_CAT_DEFAULT gst_tpu_infer_debug

void
gst_tpu_loading_clear (GstTpuLoading *loading)
{
  for (guint i = 0; i < GST_TPU_N_TEXTS; i++)
    g_clear_pointer (&loading->texts[i], g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstTpuLoading, gst_tpu_loading_clear)

static void
copy_loading (GstTpuLoading *to, const GstTpuLoading *from)
{
  gst_tpu_loading_clear (to);
  *to = *from;
  for (guint i = 0; i < GST_TPU_N_TEXTS; i++)
    to->texts[i] = g_strdup (from->texts[i]);
}

/* With the object lock held. The keys stay as they were set: a refusal must not switch the checks
 * off, or bring back a key that was withdrawn. */
static void
revert_loading (GstTpuInfer *self)
{
  static const GstTpuText keys[] = { GST_TPU_TEXT_TRUSTED_KEY, GST_TPU_TEXT_KEY_FILE };

  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    g_free (self->working.texts[keys[i]]);
    self->working.texts[keys[i]] = g_strdup (self->loading.texts[keys[i]]);
  }
  copy_loading (&self->loading, &self->working);
}

/* @loading gets the properties that were used, and @change the count of changes up to them. */
static TpuFailover *
open_visions (GstTpuInfer *self, GstTpuLoading *loading, guint *change, GError **error)
{
  g_autoptr (GEnumClass) families = g_type_class_ref (gst_tpu_decoder_get_type ());
  g_autoptr (TpuTrace) trace = NULL;
  g_autofree gchar *shown = tpu_address_show_if_uri (loading->texts[GST_TPU_TEXT_MODEL]);
  g_autoptr (GCancellable) cancellable = NULL;
  TpuVisionModelSettings settings;

  GST_OBJECT_LOCK (self);
  *change = self->wanted;
  g_set_object (&cancellable, self->cancellable);
  copy_loading (loading, &self->loading);
  settings = (TpuVisionModelSettings){
    .model = loading->texts[GST_TPU_TEXT_MODEL],
    .labels = loading->texts[GST_TPU_TEXT_LABELS],
    .description = loading->texts[GST_TPU_TEXT_DESCRIPTION],
    .outputs = loading->texts[GST_TPU_TEXT_OUTPUTS],
    .decoder = g_enum_get_value (families, loading->decoder)->value_nick,
    .runtime = loading->runtime,
    .trusted_key = loading->texts[GST_TPU_TEXT_TRUSTED_KEY],
    .key_file = loading->texts[GST_TPU_TEXT_KEY_FILE],
  };
  settings.runtime.devices = loading->texts[GST_TPU_TEXT_DEVICE];
  settings.runtime.options = loading->texts[GST_TPU_TEXT_OPTIONS];
  settings.runtime.cache_dir = loading->texts[GST_TPU_TEXT_CACHE_DIR];
  settings.runtime.serial_load = !self->parallel_load;
  settings.runtime.priority = self->settings.priority;
  settings.runtime.cancellable = cancellable;
  if (self->trace && self->profile == GST_TPU_PROFILE_DETAILED) {
    trace = tpu_trace_ref (self->trace);
    settings.runtime.profiler = tpu_trace_get_profiler (trace);
  }
  GST_OBJECT_UNLOCK (self);

  /* The element has stopped meanwhile, so nothing could end a wait. */
  if (!cancellable)
    return NULL;
  GST_INFO_OBJECT (self, "loading %s", GST_STR_NULL (shown));
  return tpu_failover_open (&settings, loading->texts[GST_TPU_TEXT_FALLBACK_MODEL], error);
}

/* With the switch lock held. Returns: (nullable): the name of the model that takes over */
static const gchar *
choose_vision (GstTpuInfer *self, GError **reason)
{
  TpuVisionModel *vision = tpu_failover_choose (self->failover, reason);

  if (!vision)
    return NULL;
  tpu_stream_set_vision (self->stream, vision);
  g_atomic_int_set (&self->needs_notes, TRUE);
  return vision->name;
}

/* @model, which has taken over from another, and @reason are nullable. */
static void
announce (GstTpuInfer *self, const gchar *model, const GError *reason)
{
  if (reason)
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, reason,
                  "Meanwhile the fallback-model runs on the CPU.");
  if (!model)
    return;
  gst_tpu_infer_apply_settings (self);
  gst_element_post_message (
      GST_ELEMENT (self),
      gst_message_new_element (GST_OBJECT (self), gst_structure_new ("tpu-model-changed", "model",
                                                                     G_TYPE_STRING, model, NULL)));
}

gboolean
gst_tpu_infer_follow_device (GstTpuInfer *self)
{
  g_autoptr (GError) reason = NULL;
  const gchar *model = NULL;
  gboolean has_model;

  g_mutex_lock (&self->switch_lock);
  has_model = self->failover != NULL;
  if (has_model)
    model = choose_vision (self, &reason);
  g_mutex_unlock (&self->switch_lock);
  announce (self, model, reason);
  return has_model;
}

/* The error goes first, so that it is the one reported when the frames that waited fail. */
static void
give_up (GstTpuInfer *self, guint change, const GError *error)
{
  gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
  GST_OBJECT_LOCK (self);
  if (change == self->wanted)
    tpu_stream_set_vision (self->stream, NULL);
  GST_OBJECT_UNLOCK (self);
}

static void
swap_model (GstTpuInfer *self)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuFailover) failover = NULL;
  G_GNUC_UNUSED g_autoptr (TpuFailover) old = NULL; /* let go outside the lock */
  g_auto (GstTpuLoading) loading = { 0 };
  const gchar *model = NULL;
  gboolean is_current, is_first;
  guint change;

  failover = open_visions (self, &loading, &change, &error);

  /* Properties are set one at a time: a load that another change overtook may mix old and new. */
  g_mutex_lock (&self->switch_lock);
  is_first = !self->failover;
  GST_OBJECT_LOCK (self);
  is_current = self->is_started && change == self->wanted && change != self->tried;
  if (is_current) {
    /* The properties go on saying what runs, so that the next change starts from something that
     * works. */
    self->tried = change;
    if (failover)
      copy_loading (&self->working, &loading);
    else if (!is_first)
      revert_loading (self);
  }
  GST_OBJECT_UNLOCK (self);
  if (is_current && failover) {
    old = self->failover;
    self->failover = g_steal_pointer (&failover);
    model = choose_vision (self, &error);
  }
  g_mutex_unlock (&self->switch_lock);

  if (model) {
    announce (self, is_first ? NULL : model, error);
  } else if (is_current && is_first) {
    give_up (self, change, error);
  } else if (is_current) {
    gst_tpu_infer_notify_loading (self);
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error,
                  "The old model carries on, with its own settings.");
  }
}

static void
apply_priority (GstTpuInfer *self)
{
  g_autoptr (TpuFailover) failover = NULL;
  g_autoptr (GError) error = NULL;
  guint priority;

  g_mutex_lock (&self->switch_lock);
  failover = self->failover ? tpu_failover_ref (self->failover) : NULL;
  g_mutex_unlock (&self->switch_lock);

  g_object_get (self, "priority", &priority, NULL);
  if (failover && !tpu_failover_set_priority (failover, priority, &error))
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_WARNING, error, "The old priority stays.");
}

static void
run_loader (GstElement *element, gpointer user_data)
{
  GstTpuInfer *self = GST_TPU_INFER (element);

  GST_OBJECT_LOCK (self);
  while (self->is_started && self->is_outdated) {
    gboolean swap = self->tried != self->wanted;

    self->is_outdated = FALSE;
    GST_OBJECT_UNLOCK (self);
    if (swap)
      swap_model (self);
    apply_priority (self);
    GST_OBJECT_LOCK (self);
  }
  self->is_loading = FALSE;
  GST_OBJECT_UNLOCK (self);
}

void
gst_tpu_infer_load_later (GstTpuInfer *self)
{
  gboolean start;

  GST_OBJECT_LOCK (self);
  self->is_outdated = TRUE;
  start = self->is_started && !self->is_loading;
  self->is_loading |= start;
  GST_OBJECT_UNLOCK (self);

  if (start)
    gst_element_call_async (GST_ELEMENT (self), run_loader, NULL, NULL);
}

static gboolean
open_trace (GstTpuInfer *self, GError **error)
{
  g_autofree gchar *location = NULL;
  TpuTrace *trace;

  GST_OBJECT_LOCK (self);
  if (self->profile != GST_TPU_PROFILE_OFF)
    location = g_strdup (self->profile_location ? self->profile_location : "");
  GST_OBJECT_UNLOCK (self);
  if (!location)
    return TRUE;

  trace = tpu_trace_open (location, error);
  GST_OBJECT_LOCK (self);
  self->trace = trace;
  GST_OBJECT_UNLOCK (self);
  return trace != NULL;
}

static gboolean
load_now (GstTpuInfer *self, GError **error)
{
  g_autoptr (GError) reason = NULL;
  g_auto (GstTpuLoading) loading = { 0 };
  guint change;
  TpuFailover *failover = open_visions (self, &loading, &change, error);

  if (!failover)
    return FALSE;
  g_mutex_lock (&self->switch_lock);
  self->failover = failover;
  choose_vision (self, &reason);
  g_mutex_unlock (&self->switch_lock);
  announce (self, NULL, reason);

  GST_OBJECT_LOCK (self);
  copy_loading (&self->working, &loading);
  self->tried = change;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

gboolean
gst_tpu_infer_start (GstTpuInfer *self)
{
  g_autoptr (GError) error = NULL;
  gboolean is_async, is_outdated;

  /* A change to NULL would wait behind this one, and so for a server. */
  GST_OBJECT_LOCK (self);
  is_async =
      self->async_load || tpu_vision_model_is_remote (self->loading.texts[GST_TPU_TEXT_MODEL]);
  self->is_outdated = is_async;
  self->cancellable = g_cancellable_new ();
  self->wanted++;
  GST_OBJECT_UNLOCK (self);

  tpu_stream_reset_stats (self->stream);
  tpu_stream_expect_vision (self->stream);
  if (!open_trace (self, &error) || (!is_async && !load_now (self, &error))) {
    gst_tpu_infer_stop (self);
    gst_tpu_post (GST_ELEMENT (self), GST_MESSAGE_ERROR, error, NULL);
    return FALSE;
  }

  GST_OBJECT_LOCK (self);
  self->is_started = TRUE;
  is_outdated = self->is_outdated;
  GST_OBJECT_UNLOCK (self);
  if (is_outdated)
    gst_tpu_infer_load_later (self);
  return TRUE;
}

void
gst_tpu_infer_stop (GstTpuInfer *self)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->switch_lock);
  g_autoptr (GCancellable) cancellable = NULL;
  TpuTrace *trace;

  /* A load that is under way is not waited for: it finds itself overtaken. */
  GST_OBJECT_LOCK (self);
  self->is_started = FALSE;
  self->wanted++;
  trace = g_steal_pointer (&self->trace);
  cancellable = g_steal_pointer (&self->cancellable);
  GST_OBJECT_UNLOCK (self);

  g_cancellable_cancel (cancellable);
  tpu_stream_set_vision (self->stream, NULL);
  g_clear_pointer (&self->failover, tpu_failover_unref);
  g_clear_pointer (&trace, tpu_trace_unref);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-failover.h"

#include "base/tpu-error.h"
#include "store/tpu-address.h"

#include <gio/gio.h>
#include <string.h>

struct _TpuFailover {
  TpuVisionModel *fallback; /* (nullable) */
  TpuVisionModel *chosen;   /* borrowed */

  GMutex lock; /* for changes to the rest, and for reading them on another thread than chooses */
  TpuVisionModel *primary;

  /* Choosing a decoder may take a trial run, so without a device the model only waits for one. */
  TpuModel *waiting;
  TpuVisionModelSettings settings;
  GStringChunk *texts; /* of @settings */
  GError *absence;     /* why it waits, until that has been told */

  /* A server may never answer that run, so a thread that nobody waits for makes it. */
  gboolean is_loading;
  gint has_loaded; /* atomic; hands over the next two */
  TpuVisionModel *loaded;
  GError *load_error;
};

static void
keep_settings (TpuFailover *failover, const TpuVisionModelSettings *settings)
{
  TpuVisionModelSettings *kept = &failover->settings;
  const gchar **texts[] = { &kept->model,           &kept->labels,
                            &kept->description,     &kept->decoder,
                            &kept->outputs,         &kept->runtime.devices,
                            &kept->runtime.options, &kept->runtime.cache_dir,
                            &kept->trusted_key,     &kept->key_file };

  *kept = *settings;
  if (kept->runtime.cancellable)
    g_object_ref (kept->runtime.cancellable);
  failover->texts = g_string_chunk_new (256);
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    if (*texts[i])
      *texts[i] = g_string_chunk_insert (failover->texts, *texts[i]);
  }
}

static gboolean
start_waiting (TpuFailover *failover, const TpuVisionModelSettings *settings, GError **error)
{
  TpuVisionModelSettings detached = *settings;
  g_autoptr (TpuVisionModel) vision = NULL;

  keep_settings (failover, settings);
  detached.runtime.detached = detached.runtime.is_patient = TRUE;
  if (tpu_vision_model_is_remote (settings->model)) {
    g_autoptr (GBytes) address = g_bytes_new (settings->model, strlen (settings->model));
    g_autofree gchar *shown = tpu_address_show (settings->model);

    failover->waiting = tpu_model_open (address, shown, &detached.runtime, error);
    return failover->waiting != NULL;
  }
  if (!(vision = tpu_vision_model_open_any (&detached, NULL, error)))
    return FALSE;
  failover->waiting = tpu_model_ref (vision->model);
  tpu_model_attach (failover->waiting, NULL);
  return TRUE;
}

TpuFailover *
tpu_failover_open (const TpuVisionModelSettings *settings, const gchar *fallback, GError **error)
{
  g_autoptr (TpuFailover) failover = g_atomic_rc_box_new0 (TpuFailover);
  gboolean has_fallback = fallback && *fallback;
  TpuVisionModelSettings on_cpu = *settings;

  g_mutex_init (&failover->lock);
  if (!(failover->primary = tpu_vision_model_open (settings, &failover->absence))) {
    if (!has_fallback || !g_error_matches (failover->absence, TPU_ERROR, TPU_ERROR_UNAVAILABLE)) {
      g_propagate_error (error, g_steal_pointer (&failover->absence));
      return NULL;
    }
    if (!start_waiting (failover, settings, error))
      return NULL;
  }

  on_cpu.model = fallback;
  on_cpu.outputs = on_cpu.runtime.options = NULL;
  on_cpu.runtime.devices = TPU_DEVICE_CPU;
  if (has_fallback && !(failover->fallback = tpu_vision_model_open (&on_cpu, error))) {
    g_prefix_error (error, "The fallback-model cannot be used. ");
    return NULL;
  }
  return g_steal_pointer (&failover);
}

TpuFailover *
tpu_failover_ref (TpuFailover *failover)
{
  return g_atomic_rc_box_acquire (failover);
}

static void
failover_clear (gpointer data)
{
  TpuFailover *failover = data;

  g_clear_pointer (&failover->primary, tpu_vision_model_unref);
  g_clear_pointer (&failover->fallback, tpu_vision_model_unref);
  g_clear_pointer (&failover->waiting, tpu_model_unref);
  g_clear_object (&failover->settings.runtime.cancellable);
  g_clear_pointer (&failover->texts, g_string_chunk_free);
  g_clear_pointer (&failover->loaded, tpu_vision_model_unref);
  g_clear_error (&failover->load_error);
  g_clear_error (&failover->absence);
  g_mutex_clear (&failover->lock);
}

void
tpu_failover_unref (TpuFailover *failover)
{
  g_atomic_rc_box_release_full (failover, failover_clear);
}

/* The model is shared with the one that waited, so only its decoder is made. */
static void
finish_loading (TpuFailover *failover)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&failover->lock);

  g_clear_error (&failover->absence);
  failover->primary = tpu_vision_model_open (&failover->settings, &failover->absence);
  if (!g_error_matches (failover->absence, TPU_ERROR, TPU_ERROR_UNAVAILABLE))
    g_clear_pointer (&failover->waiting, tpu_model_unref);
}

static gpointer
load_from_server (gpointer data)
{
  g_autoptr (TpuFailover) failover = data;
  TpuVisionModelSettings settings;

  g_mutex_lock (&failover->lock);
  settings = failover->settings;
  g_mutex_unlock (&failover->lock);
  failover->loaded = tpu_vision_model_open (&settings, &failover->load_error);
  g_atomic_int_set (&failover->has_loaded, TRUE);
  return NULL;
}

static void
follow_server (TpuFailover *failover)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&failover->lock);
  g_autoptr (GError) error = NULL;

  if (!failover->is_loading && tpu_model_is_ready (failover->waiting, NULL)) {
    failover->is_loading = TRUE;
    g_thread_unref (g_thread_new ("tpu-load", load_from_server, tpu_failover_ref (failover)));
  }
  if (!g_atomic_int_compare_and_exchange (&failover->has_loaded, TRUE, FALSE))
    return;
  failover->is_loading = FALSE;
  error = g_steal_pointer (&failover->load_error);
  if (g_error_matches (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE) ||
      g_error_matches (error, TPU_ERROR, TPU_ERROR_FAILED))
    return;

  /* The priority may have changed meanwhile. */
  if ((failover->primary = g_steal_pointer (&failover->loaded)))
    tpu_queue_set_priority (failover->primary->queue, failover->settings.runtime.priority, NULL);
  g_clear_error (&failover->absence);
  failover->absence = g_steal_pointer (&error);
  g_clear_pointer (&failover->waiting, tpu_model_unref);
}

TpuVisionModel *
tpu_failover_choose (TpuFailover *failover, GError **reason)
{
  TpuVisionModel *before = failover->chosen;

  if (failover->waiting && tpu_vision_model_is_remote (failover->settings.model))
    follow_server (failover);
  else if (failover->waiting && tpu_model_is_ready (failover->waiting, NULL))
    finish_loading (failover);

  if (failover->primary &&
      (!failover->fallback ||
       tpu_model_is_ready (failover->primary->model, before == failover->fallback ? NULL : reason)))
    failover->chosen = failover->primary;
  else
    failover->chosen = failover->fallback;

  if (failover->absence)
    g_propagate_error (reason, g_steal_pointer (&failover->absence));
  return failover->chosen != before ? failover->chosen : NULL;
}

gboolean
tpu_failover_set_priority (TpuFailover *failover, guint priority, GError **error)
{
  g_autoptr (TpuVisionModel) primary = NULL;

  g_mutex_lock (&failover->lock);
  failover->settings.runtime.priority = priority;
  primary = failover->primary ? tpu_vision_model_ref (failover->primary) : NULL;
  g_mutex_unlock (&failover->lock);

  return (!primary || tpu_queue_set_priority (primary->queue, priority, error)) &&
         (!failover->fallback ||
          tpu_queue_set_priority (failover->fallback->queue, priority, error));
}

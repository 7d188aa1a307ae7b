/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpuloader.h"

#include "base/tpu-error.h"
#include "gsttpumessages.h"
#include "gsttpumodelproperties.h"
#include "gsttpuopener.h"

#include <gio/gio.h>

#define GST_CAT_DEFAULT (loader->opener.category)

typedef enum {
  STOPPED,
  LOADING,
  FAILED,
  RUNNING,
  STANDING_IN,
  AWAITING_DEVICE,
  JOINING,
} State;

static const gchar *const state_names[] = { "stopped",     "loading",         "failed", "running",
                                            "standing in", "awaiting device", "joining" };

/* One piece of blocking work. It has its own copy of all that it needs without the lock. */
typedef struct {
  TpuModelConfig config;
  TpuModelSettings runtime;
  GstTpuModels models; /* those that it has loaded, and afterwards those that it has displaced */
} Step;

/* What must be said once the lock has been dropped. */
typedef struct {
  TpuVisionModel *model; /* (nullable): has taken over */
  gboolean is_first;
  GError *absence; /* (nullable): why the fallback stands in */
} News;

struct _GstTpuLoader {
  GstElement *element;
  const GstTpuLoaderClient *client;
  GstTpuOpener opener;

  GMutex lock; /* for all that follows */
  GCond has_settled;
  State state;
  TpuModelConfig config;    /* the properties */
  TpuModelSettings runtime; /* the priority, `serial_load` and the profiler */
  guint64 wanted;           /* counts the changes of what to load */
  guint64 tried;            /* that count, as of the last load */
  guint64 settled;          /* likewise, once the outcome of that load has been told */
  gboolean has_new_priority;

  GstTpuModels models;
  TpuModel *early;        /* (nullable): from open_early(), kept until the first load shares it */
  TpuModelConfig working; /* what @models were loaded with */

  /* The thread that may take steps. One that finds another here has outlived a stop. */
  GThread *thread;
  GCancellable *cancellable; /* (nullable): of its last step */
  gboolean is_opening;       /* that step is opening a model, which may take any time */
  gboolean is_joining;       /* and is a join */
  GThread *spawned;          /* (owned) (nullable): the last thread made since the start */
};

static void
models_swap (GstTpuModels *a, GstTpuModels *b)
{
  GstTpuModels kept = *a;

  *a = *b;
  *b = kept;
}

/* Returns: @runtime, which holds its profiler until release_runtime() */
static TpuModelSettings
hold_runtime (const TpuModelSettings *runtime)
{
  if (runtime->profiler.func)
    runtime->profiler.ref (runtime->profiler.user_data);
  return *runtime;
}

static void
release_runtime (TpuModelSettings *runtime)
{
  if (runtime->profiler.func)
    runtime->profiler.unref (runtime->profiler.user_data);
  g_clear_object (&runtime->cancellable);
}

/* Blocks while models unload, so the lock must not be held. */
static void
step_clear (Step *step)
{
  tpu_model_config_clear (&step->config);
  release_runtime (&step->runtime);
  gst_tpu_models_clear (&step->models);
}

GstTpuLoader *
gst_tpu_loader_new (GstElement *element, GstDebugCategory *category,
                    const GstTpuLoaderClient *client)
{
  GstTpuLoader *loader = g_new0 (GstTpuLoader, 1);

  loader->element = element;
  loader->client = client;
  loader->opener = (GstTpuOpener){ element, category, .only_reads = client->only_reads };
  g_mutex_init (&loader->lock);
  g_cond_init (&loader->has_settled);
  return loader;
}

void
gst_tpu_loader_free (GstTpuLoader *loader)
{
  /* The element may be freed by the loader's thread or by the application's. The lock orders this
   * after both in a way that ThreadSanitizer sees, which GObject's reference count does not. */
  g_mutex_lock (&loader->lock);
  tpu_model_config_clear (&loader->config);
  tpu_model_config_clear (&loader->working);
  g_mutex_unlock (&loader->lock);
  g_cond_clear (&loader->has_settled);
  g_mutex_clear (&loader->lock);
  g_free (loader);
}

/* With the lock held. Returns: (transfer none) (nullable): the model that takes the frames */
static TpuVisionModel *
get_model (const GstTpuLoader *loader)
{
  return loader->state == RUNNING ? loader->models.primary : loader->models.fallback;
}

static void
set_state (GstTpuLoader *loader, State state)
{
  if (state != loader->state)
    GST_DEBUG_OBJECT (loader->element, "The loader goes from '%s' to '%s'",
                      state_names[loader->state], state_names[state]);
  loader->state = state;
}

/* With the lock held. Enters @state, in which another model, or none, takes the frames. */
static void
hand_over (GstTpuLoader *loader, State state, News *news)
{
  TpuVisionModel *model;

  set_state (loader, state);
  model = get_model (loader);
  if (loader->client->use)
    loader->client->use (loader->element, model);
  if (model && news) {
    GST_INFO_OBJECT (loader->element, "%s '%s' takes the frames",
                     state == RUNNING ? "The model" : "Failover: the fallback", model->name);
    news->model = tpu_vision_model_ref (model);
  }
}

/* Without the lock. Clears @news. */
static void
tell (GstTpuLoader *loader, News *news)
{
  if (news->absence)
    gst_tpu_post (loader->element, GST_MESSAGE_WARNING, news->absence,
                  "Meanwhile the fallback-model runs on the CPU.");
  if (news->model && loader->client->announce)
    loader->client->announce (loader->element, news->model, news->is_first);
  g_clear_error (&news->absence);
  g_clear_pointer (&news->model, tpu_vision_model_unref);
}

/* With the lock held. Returns: the state that the models and their device call for */
static State
choose_state (const GstTpuLoader *loader, GError **absence)
{
  const GstTpuModels *models = &loader->models;

  if (models->probe)
    return AWAITING_DEVICE;
  if (!models->fallback)
    return RUNNING;
  return models->primary && tpu_model_is_ready (models->primary->model, absence) ? RUNNING
                                                                                 : STANDING_IN;
}

/* With the lock held, which it drops. */
static void
begin_step (GstTpuLoader *loader, Step *step, const TpuModelConfig *config)
{
  tpu_model_config_copy (&step->config, config, 0);
  step->runtime = hold_runtime (&loader->runtime);
  step->runtime.cancellable = g_cancellable_new ();
  g_set_object (&loader->cancellable, step->runtime.cancellable);
  loader->is_opening = TRUE;
  g_mutex_unlock (&loader->lock);
}

static gboolean
is_in_charge (const GstTpuLoader *loader)
{
  return loader->thread == g_thread_self ();
}

/* Takes the lock again, once the slow part of a step is over. */
static void
resume_step (GstTpuLoader *loader)
{
  g_mutex_lock (&loader->lock);
  if (is_in_charge (loader))
    loader->is_opening = loader->is_joining = FALSE;
}

/* With the lock held. Puts the models that @step has loaded in the place of the old ones. */
static void
install (GstTpuLoader *loader, Step *step, News *news)
{
  news->is_first = loader->state == LOADING || loader->state == FAILED;
  if (!news->is_first)
    GST_INFO_OBJECT (loader->element, "Swapping the model");
  models_swap (&loader->models, &step->models);
  tpu_model_config_copy (&loader->working, &step->config, 0);
  hand_over (loader, choose_state (loader, &news->absence), news);
}

/* With the lock held, which it drops meanwhile. The error goes first, so that it is the one
 * reported when the frames that waited fail. */
static void
give_up (GstTpuLoader *loader, const GError *error)
{
  g_mutex_unlock (&loader->lock);
  gst_tpu_post (loader->element, GST_MESSAGE_ERROR, error, NULL);
  g_mutex_lock (&loader->lock);
  if (is_in_charge (loader) && loader->tried == loader->wanted)
    hand_over (loader, FAILED, NULL);
}

/* With the lock held, which it drops meanwhile. The properties go back to what runs, so that the
 * next change starts from something that works. The keys stay as they were set: a refusal must not
 * switch the checks off, or bring back a key that was withdrawn. */
static void
refuse_swap (GstTpuLoader *loader, const GError *error)
{
  gboolean reverts = !loader->client->only_reads;
  const TpuSetting *setting;

  if (reverts)
    tpu_model_config_copy (&loader->config, &loader->working, TPU_SETTING_KEY);
  g_mutex_unlock (&loader->lock);
  for (guint i = 0; reverts && (setting = tpu_setting_get (i)); i++)
    g_object_notify (G_OBJECT (loader->element), setting->name);
  gst_tpu_post (loader->element, GST_MESSAGE_WARNING, error,
                reverts ? "The old model carries on, with its own settings."
                        : "The old setting stays.");
  g_mutex_lock (&loader->lock);
}

/* With the lock held, which it drops meanwhile. */
static void
end_step (GstTpuLoader *loader, Step *step, News *news)
{
  g_mutex_unlock (&loader->lock);
  tell (loader, news);
  step_clear (step);
  g_mutex_lock (&loader->lock);
}

/* The step that loads what the properties say. A caller that waits for it gives @error. It gets
 * what was loaded even if a change has overtaken that, and the change is then a swap. */
static void
load (GstTpuLoader *loader, GError **error)
{
  guint64 change = loader->wanted;
  G_GNUC_UNUSED g_autoptr (TpuModel) early = g_steal_pointer (&loader->early);
  g_autoptr (GError) cause = NULL;
  gboolean is_swap = loader->models.primary != NULL, ok;
  Step step = { 0 };
  News news = { 0 };

  begin_step (loader, &step, &loader->config);
  ok = gst_tpu_opener_open_all (&loader->opener, &step.config, &step.runtime, is_swap, &step.models,
                                &news.absence, &cause);
  resume_step (loader);

  if (is_in_charge (loader))
    loader->tried = change;
  if (!is_in_charge (loader) || (!error && change != loader->wanted)) {
    GST_DEBUG_OBJECT (loader->element, "A stop or a change has overtaken the load");
    g_clear_error (&news.absence);
  } else if (ok) {
    install (loader, &step, &news);
  } else if (error) {
    g_propagate_error (error, g_steal_pointer (&cause));
  } else if (loader->state == LOADING || loader->state == FAILED) {
    give_up (loader, cause);
  } else {
    refuse_swap (loader, cause);
  }
  end_step (loader, &step, &news);
  loader->settled = MAX (loader->settled, change);
  g_cond_broadcast (&loader->has_settled);
}

/* Whether a model that failed to load with @error may load once its device is ready again. */
static gboolean
is_passing (const Step *step, const GError *error)
{
  return g_cancellable_is_cancelled (step->runtime.cancellable) ||
         g_error_matches (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE) ||
         (g_error_matches (error, TPU_ERROR, TPU_ERROR_FAILED) &&
          tpu_source_is_address (step->config.model));
}

/* The step that finishes the loading once a missing device has arrived. Choosing a decoder may take
 * a trial run, which is why it could not be done before. The instances are those of the probe. */
static void
join (GstTpuLoader *loader)
{
  g_autoptr (GError) cause = NULL;
  Step step = { 0 };
  News news = { 0 };

  loader->is_joining = TRUE;
  begin_step (loader, &step, &loader->working);
  step.models.primary =
      gst_tpu_opener_open_one (&loader->opener, &step.config, &step.runtime, &cause);
  resume_step (loader);

  if (is_in_charge (loader) && cause && is_passing (&step, cause)) {
    GST_INFO_OBJECT (loader->element, "The model cannot join yet: %s", cause->message);
    set_state (loader, AWAITING_DEVICE);
  } else if (is_in_charge (loader)) {
    /* The next frame moves over to the model, if there is one. */
    loader->models.primary = g_steal_pointer (&step.models.primary);
    step.models.probe = g_steal_pointer (&loader->models.probe);
    news.absence = g_steal_pointer (&cause);
    set_state (loader, STANDING_IN);
  }
  end_step (loader, &step, &news);
}

/* The step that moves the models to a new priority, for which they may have to build instances. */
static void
apply_priority (GstTpuLoader *loader)
{
  const GstTpuModels *from = &loader->models;
  GstTpuModels models = { from->primary ? tpu_vision_model_ref (from->primary) : NULL,
                          .fallback =
                              from->fallback ? tpu_vision_model_ref (from->fallback) : NULL };
  guint priority = loader->runtime.priority;
  g_autoptr (GError) error = NULL;

  loader->has_new_priority = FALSE;
  loader->is_opening = TRUE;
  g_mutex_unlock (&loader->lock);
  GST_INFO_OBJECT (loader->element, "Moving to priority %u", priority);
  if ((models.primary && !tpu_queue_set_priority (models.primary->queue, priority, &error)) ||
      (models.fallback && !tpu_queue_set_priority (models.fallback->queue, priority, &error)))
    gst_tpu_post (loader->element, GST_MESSAGE_WARNING, error, "The old priority stays.");
  gst_tpu_models_clear (&models);
  resume_step (loader);
}

static gboolean
has_step (const GstTpuLoader *loader)
{
  return loader->state != STOPPED &&
         (loader->tried != loader->wanted || loader->has_new_priority || loader->state == JOINING);
}

static gpointer
run_thread (gpointer data)
{
  GstTpuLoader *loader = data;
  GstElement *element = loader->element;

  g_mutex_lock (&loader->lock);
  while (is_in_charge (loader) && has_step (loader)) {
    if (loader->tried != loader->wanted)
      load (loader, NULL);
    else if (loader->has_new_priority)
      apply_priority (loader);
    else
      join (loader);
  }
  if (is_in_charge (loader))
    loader->thread = NULL;
  g_mutex_unlock (&loader->lock);
  gst_object_unref (element);
  return NULL;
}

/* With the lock held. The thread holds the element, since a stop may not wait for it. */
static void
wake_thread (GstTpuLoader *loader)
{
  if (loader->thread || !has_step (loader))
    return;
  /* The last thread has dropped the lock for good. */
  g_clear_pointer (&loader->spawned, g_thread_join);
  gst_object_ref (loader->element);
  loader->thread = loader->spawned = g_thread_new ("tpu-load", run_thread, loader);
}

void
gst_tpu_loader_set_property (GstTpuLoader *loader, GParamSpec *pspec, const GValue *value)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);

  gst_tpu_store_model_property (&loader->config, pspec, value);
  loader->wanted++;
}

void
gst_tpu_loader_get_property (GstTpuLoader *loader, GParamSpec *pspec, GValue *value)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);

  gst_tpu_load_model_property (&loader->config, pspec, value);
}

void
gst_tpu_loader_set_priority (GstTpuLoader *loader, guint priority)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);

  loader->runtime.priority = priority;
  loader->has_new_priority = TRUE;
}

void
gst_tpu_loader_set_gives_tensors (GstTpuLoader *loader, gboolean gives_tensors)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);
  const TpuVisionModel *model = loader->models.primary;

  /* A model that runs on a faster engine, or may come to, is loaded again on its own. */
  if (gives_tensors && !loader->runtime.gives_tensors &&
      (loader->is_opening || (model && model->has_faster_engine)))
    loader->wanted++;
  loader->runtime.gives_tensors = gives_tensors;
}

gboolean
gst_tpu_loader_is_remote (GstTpuLoader *loader)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);

  return tpu_source_is_address (loader->config.model);
}

/* With the lock held. Opens a model on a server as far as that needs no answer. If that fails, the
 * load is not left to the thread: gst-launch can miss an error that another thread posts as the
 * pipeline starts. Returns: FALSE if the settings are refused */
static gboolean
open_early (GstTpuLoader *loader)
{
  if (!tpu_source_is_address (loader->config.model))
    return TRUE;
  if (!loader->config.trusted_key)
    loader->early = tpu_vision_model_open_probe (&loader->config, &loader->runtime, NULL);
  return loader->early != NULL;
}

gboolean
gst_tpu_loader_start (GstTpuLoader *loader, const TpuModelSettings *runtime, gboolean wait,
                      GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);
  guint priority = loader->runtime.priority;
  GError *cause = NULL;

  if (runtime)
    loader->runtime = hold_runtime (runtime);
  loader->runtime.priority = priority;
  loader->has_new_priority = FALSE;
  loader->wanted++;
  set_state (loader, LOADING);
  if (wait || !open_early (loader)) {
    loader->thread = g_thread_self ();
    load (loader, &cause);
    if (cause) {
      g_propagate_error (error, cause);
      return FALSE;
    }
    loader->thread = NULL;
  }
  wake_thread (loader);
  return TRUE;
}

void
gst_tpu_loader_stop (GstTpuLoader *loader)
{
  Step last = { 0 };
  GThread *spawned;
  gboolean ends_soon;

  g_mutex_lock (&loader->lock);
  g_atomic_int_set (&loader->opener.needs_normalisation, FALSE);
  g_clear_pointer (&loader->early, tpu_model_unref);
  spawned = g_steal_pointer (&loader->spawned);
  ends_soon = !loader->is_opening && spawned != g_thread_self ();
  loader->thread = NULL;
  loader->is_opening = loader->is_joining = FALSE;
  last.runtime = loader->runtime;
  last.runtime.cancellable = g_steal_pointer (&loader->cancellable);
  loader->runtime = (TpuModelSettings){ .priority = last.runtime.priority };
  models_swap (&loader->models, &last.models);
  hand_over (loader, STOPPED, NULL);
  g_cond_broadcast (&loader->has_settled);
  g_mutex_unlock (&loader->lock);

  g_cancellable_cancel (last.runtime.cancellable);
  /* Waiting lets the application's last reference free the element, and not a thread's later on. */
  if (spawned && ends_soon)
    g_thread_join (spawned);
  else if (spawned)
    g_thread_unref (spawned);
  step_clear (&last);
}

void
gst_tpu_loader_update (GstTpuLoader *loader)
{
  g_autoptr (GCancellable) in_the_way = NULL;

  /* A server may never answer a model that is joining, and the change must not wait for that. */
  g_mutex_lock (&loader->lock);
  if (loader->is_joining)
    in_the_way = g_object_ref (loader->cancellable);
  wake_thread (loader);
  g_mutex_unlock (&loader->lock);
  g_cancellable_cancel (in_the_way);
}

TpuVisionModel *
gst_tpu_loader_catch_up (GstTpuLoader *loader)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);
  guint64 change = loader->wanted;
  TpuVisionModel *model;

  wake_thread (loader);
  while (loader->state != STOPPED && loader->settled < change)
    g_cond_wait (&loader->has_settled, &loader->lock);
  model = get_model (loader);
  return model ? tpu_vision_model_ref (model) : NULL;
}

gboolean
gst_tpu_loader_check_input (GstTpuLoader *loader, const TpuInputSettings *settings, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&loader->lock);
  const TpuVisionModel *primary = loader->models.primary, *fallback = loader->models.fallback;

  g_atomic_int_set (&loader->opener.needs_normalisation, !settings->has_mean && !settings->has_std);
  return (!primary || tpu_decoder_check_input (primary->decoder, settings, error)) &&
         (!fallback || tpu_decoder_check_input (fallback->decoder, settings, error));
}

gboolean
gst_tpu_loader_follow_device (GstTpuLoader *loader)
{
  News news = { 0 };
  gboolean has_model;

  g_mutex_lock (&loader->lock);
  if (loader->state == AWAITING_DEVICE && tpu_model_is_ready (loader->models.probe, NULL)) {
    set_state (loader, JOINING);
    wake_thread (loader);
  } else if (loader->state == RUNNING || loader->state == STANDING_IN) {
    State state = choose_state (loader, loader->state == RUNNING ? &news.absence : NULL);

    if (state != loader->state)
      hand_over (loader, state, &news);
  }
  has_model = get_model (loader) != NULL;
  g_mutex_unlock (&loader->lock);
  tell (loader, &news);
  return has_model;
}

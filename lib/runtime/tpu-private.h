/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The runtime's own structures. A field marked (lock) is guarded by tpu_lock, which is held only to
 * move pointers and counts: never across a callback, a run or a load. tpu-scheduler.c says how the
 * parts work together. */

#pragma once

#include "base/tpu-error.h"
#include "tpu-pause.h"
#include "tpu-policy.h"
#include "tpu-queue.h"
#include "tpu-solo.h"

G_BEGIN_DECLS

G_GNUC_INTERNAL extern GMutex tpu_lock;

/* On the CPU each band has its own threads and instances, and the background is paused for urgent
 * work. A server has both too, so that urgent requests reach its own queue without waiting for a
 * connection. Other devices have the first band alone. */
typedef enum {
  TPU_BAND_URGENT,
  TPU_BAND_BACKGROUND,
  TPU_N_BANDS,
} TpuBand;

/* Shares out the time of one device, or of all the devices that share the CPU. */
typedef struct {
  /* The CPU's cores, fixed. Elsewhere (lock), and at least 1: the most instances of one model, or
   * on a server, which does its own sharing, @n_instances. */
  guint capacity;
  guint n_instances;               /* (lock) of all models */
  TpuPolicy policies[TPU_N_BANDS]; /* (lock) */
  guint load[TPU_N_BANDS];         /* (lock) how much of the capacity is taken */
  GQueue lenders[TPU_N_BANDS];     /* (lock) running requests that have shares, oldest first */
  gint64 busy_time, busy_until;    /* (lock) */

  /* The CPU's alone, and all (lock). */
  GQueue background;  /* that band's admitted workers; the last is the first to be paused */
  guint n_finishing;  /* urgent workers that are in their done callbacks */
  gboolean is_shared; /* a background worker is running */
  cpu_set_t claimed;  /* the cores on which the urgent runs began */
  TpuHeadroom headroom;
  gconstpointer last_lane; /* that got a request; it may be gone */
} TpuScheduler;

/* Only @version ever changes, under a lock of tpu-device.c. */
struct _TpuDevice {
  const gchar *id, *kind, *version;
  TpuDeviceFlags flags;
  guint max_instances;
  TpuScheduler *scheduler;
};

typedef struct _TpuPool TpuPool;

/* A model on one device, through one back end. */
typedef struct {
  TpuModel *model;
  const TpuBackend *backend;
  TpuDevice *device;
  guint instances, threads, input_threads, output_threads;
  guint wide_threads; /* of the instance for a lone live stream (tpu-solo.h); 0 for none */
  GHashTable *options;
  const gchar *precision;      /* (nullable): set with the first pool */
  TpuPool *pools[TPU_N_BANDS]; /* each set once, under the model's build_lock */
} TpuSite;

struct _TpuModel {
  gint refs;
  GBytes *bytes;          /* (nullable) */
  GBytes *free_bytes;     /* (nullable): @bytes before the sizes of free inputs were written in */
  GHashTable *side_files; /* (nullable) */
  gchar *address;         /* (nullable) */
  gchar *name, *cache_dir;
  gboolean serial_load, is_guarded;
  TpuProfiler profiler;
  GPtrArray *devices;
  TpuSite *sites;
  guint n_sites;
  TpuTensorPool *tensors;
  GMutex build_lock;
  TpuSignature signature;

  /* Where an accelerator runs one operator of the graph: that operator's layers. */
  TpuSignature package;

  /* Where servers run it. The service and is_served are set once, under the build_lock. */
  const TpuRemote *remote; /* (nullable) */
  TpuService *service;
  gint is_served; /* atomic: the servers have told the signature */

  guint batch_limit; /* the largest batch that it is compiled for; 0 for any */
  guint max_batch;   /* elements in one run; G_MAXUINT if free, and 0 until the signature is read */
};

/* A thread that takes requests through filling, running and their done callback. */
typedef struct _TpuWorker {
  TpuPool *pool;
  GThread *thread;
  GCond cond;
  GPtrArray *requests;  /* (lock) those that it has to run; its own until it is idle again */
  gint64 wake_at;       /* (lock) when to dispatch, for a batch that may wait no longer */
  gint instance;        /* (lock) the one that it holds, or -1 */
  gboolean is_admitted; /* (lock) it counts in its pool's `admitted` */
  gboolean is_wide;     /* (lock) it was admitted for the wide instance */
  gboolean is_lent;     /* (lock) the thread of a client does its work, and its own waits */
  gint64 admitted_at;   /* (lock) */
  TpuPause *pause;      /* (lock) (nullable): in the CPU's background */
} TpuWorker;

/* The instances and threads of a site in one band. */
struct _TpuPool {
  TpuSite *site;
  TpuBand band;
  TpuInstance **instances;         /* the site's number, and then the wide one or NULL */
  const TpuBackend *graph_backend; /* (nullable): runs the operators around the model's package */
  TpuInstance **graphs; /* (nullable): an instance of the graph_backend for each worker */
  gboolean *taken;      /* (lock) for each instance */
  GCond instance_freed;
  TpuWorker *workers;
  GQueue idle;      /* (lock) workers, the most recently busy first */
  GQueue filling;   /* (lock) admitted workers that are yet to take an instance, in order */
  guint admitted;   /* (lock) workers that are filling or running */
  gint64 cost;      /* (lock) the usual device time of a request; 0 if unknown */
  gint64 last_used; /* (lock) */
  TpuSolo solo;     /* (lock) */
  GThread *widener; /* (nullable): builds the wide instance */
  gboolean wants_wide, has_wide; /* (lock) that has been begun, and has succeeded */
  gboolean stopping;             /* (lock) */
  gboolean is_counted;           /* in its scheduler's n_instances */
};

/* A queue's lane to one pool. */
typedef struct {
  TpuLane lane;
  TpuPool *pool; /* (lock) NULL until the queue first has a priority of this band */
} TpuRoute;

struct _TpuMark {
  TpuQueue *queue; /* NULL while the mark is free */
  guint64 position;
  guint pending; /* requests before it that are not done */
  gint64 device_time, stamp;
};

/* All but the model is (lock). */
struct _TpuQueue {
  TpuModel *model;
  guint priority;
  TpuRoute (*routes)[TPU_N_BANDS]; /* for each site */
  GQueue requests;                 /* submitted and not done */
  guint n_held;                    /* those, and any that it is letting go */
  guint64 n_submitted;
  gint64 device_time;
  gboolean was_starving; /* when it was last asked */
  GCond progress;
  TpuMark marks[TPU_MAX_MARKS];
};

/* What was cut off a request, for other instances to run (tpu-shares.c). All is (lock). */
typedef struct {
  GPtrArray *all;                /* (nullable): TpuRequest, in the order of their elements */
  guint first_spare, first_lent; /* those before the first have been taken back */
  guint n_lent;                  /* how many are to finish before the last, the request included */
  gboolean has_failed;
} TpuShares;

struct _TpuRequest {
  guint64 id;
  TpuModel *model;
  GPtrArray **inputs, **outputs; /* for each layer, a TpuTensor for each element */
  gboolean *wanted;
  guint n_elements, n_done; /* without those of its shares, until they are joined */
  TpuRequest *whole;        /* (nullable): the request that this is a share of */
  TpuFillFunc fill;         /* NULL once it has been called */
  gpointer fill_data;
  gboolean filled, replaceable;
  guint batch_size;       /* (lock) */
  gint64 gather_deadline; /* (lock) */
  gint64 deadline;
  guint n_repeats; /* of runs that failed on a server */
  TpuDoneFunc done;
  gpointer done_data;
  GError *error;
  TpuTiming timing;
  gint cancelled; /* atomic */

  /* (lock) */
  TpuQueue *queue;
  guint64 position;
  TpuRoute *route;
  TpuDevice *moved_from; /* (nullable): the device that vanished while it waited, for the log */
  TpuWorker *worker;     /* while it fills or runs */
  gint64 estimate;       /* what its lane was charged for this turn */
  gint64 settled;        /* its device time in earlier turns */
  TpuShares shares;
  gboolean started, retired;
  gboolean offers_thread; /* the thread that is submitting it would run it, if it starts at once */
};

static inline gboolean
tpu_site_shares_cpu (const TpuSite *site)
{
  return (site->device->flags & TPU_DEVICE_SHARES_CPU) != 0;
}

static inline gboolean
tpu_site_may_vanish (const TpuSite *site)
{
  return (site->device->flags & TPU_DEVICE_MAY_VANISH) != 0;
}

static inline gboolean
tpu_site_is_remote (const TpuSite *site)
{
  return (site->device->flags & TPU_DEVICE_IS_REMOTE) != 0;
}

static inline TpuBand
tpu_site_get_band (const TpuSite *site, guint priority)
{
  return (tpu_site_shares_cpu (site) || tpu_site_is_remote (site)) && priority > 0
             ? TPU_BAND_BACKGROUND
             : TPU_BAND_URGENT;
}

static inline guint
tpu_site_count_workers (const TpuSite *site)
{
  return site->instances + site->input_threads + site->output_threads;
}

/* Returns: how much of the device's capacity one running instance takes */
static inline guint
tpu_site_get_weight (const TpuSite *site)
{
  return tpu_site_shares_cpu (site) ? MIN (site->threads, site->device->scheduler->capacity) : 1;
}

static inline gboolean
tpu_model_has_fixed_batch (const TpuModel *model)
{
  return model->max_batch > 1 && model->max_batch < G_MAXUINT;
}

/* Returns: how many elements one run takes at most */
static inline guint
tpu_model_get_batch_limit (const TpuModel *model)
{
  guint limit = model->signature.batch_limit;

  return limit > 0 && model->max_batch == G_MAXUINT ? limit : model->max_batch;
}

/* With the lock held or not. @site has been prepared. */
static inline gboolean
tpu_site_is_ready (const TpuSite *site, GError **error)
{
  const TpuModel *model = site->model;

  if (!tpu_site_may_vanish (site))
    return TRUE;
  if (tpu_site_is_remote (site))
    return model->remote->is_ready (model->service, site - model->sites, error);
  return site->backend->is_ready (site->pools[TPU_BAND_URGENT]->instances[0], error);
}

static inline gboolean
tpu_pool_is_pausable (const TpuPool *pool)
{
  return pool->band == TPU_BAND_BACKGROUND && tpu_site_shares_cpu (pool->site);
}

static inline TpuScheduler *
tpu_pool_get_scheduler (const TpuPool *pool)
{
  return pool->site->device->scheduler;
}

static inline TpuPolicy *
tpu_pool_get_policy (const TpuPool *pool)
{
  return &tpu_pool_get_scheduler (pool)->policies[pool->band];
}

static inline TpuPool *
tpu_lane_get_pool (const TpuLane *lane)
{
  return ((const TpuRoute *) lane)->pool;
}

/* Whether @request has elements left to run. */
static inline gboolean
tpu_request_is_due (TpuRequest *request)
{
  return !request->error && !g_atomic_int_get (&request->cancelled) &&
         request->n_done < request->n_elements;
}

/* With the lock held. Whether @request has a share that nobody runs yet, and that is of use. */
static inline gboolean
tpu_request_has_spare_share (TpuRequest *request)
{
  return request->shares.first_spare < request->shares.first_lent && !request->shares.has_failed &&
         !g_atomic_int_get (&request->cancelled);
}

/* With the lock held, or on @worker's thread. */
static inline gboolean
tpu_worker_has_cancelled_request (const TpuWorker *worker)
{
  for (guint i = 0; i < worker->requests->len; i++) {
    if (g_atomic_int_get (&((TpuRequest *) worker->requests->pdata[i])->cancelled))
      return TRUE;
  }
  return FALSE;
}

/* With the lock held. Whether one of @worker's requests should not wait for the rest: it is
 * cancelled, or it is done and the rest need a server, which may never answer. */
static inline gboolean
tpu_worker_holds_up_a_request (const TpuWorker *worker)
{
  for (guint i = 0; tpu_site_is_remote (worker->pool->site) && i < worker->requests->len; i++) {
    if (!tpu_request_is_due (worker->requests->pdata[i]))
      return TRUE;
  }
  return tpu_worker_has_cancelled_request (worker);
}

/* The functions below are in the order of their files, and a file calls only into later ones. */

/* tpu-model-open.c: builds the pools for @priority that are missing. */
gboolean tpu_model_prepare (TpuModel *model, guint priority, GError **error);

/* tpu-device.c: a TpuDeviceFunc that adds the TpuDevice of @info to the GPtrArray @list, once. */
void tpu_device_collect (const TpuDeviceInfo *info, gpointer list);

/* Returns: (transfer none) (nullable): the TpuDevice in @list that has @id, in any case */
TpuDevice *tpu_devices_find (const GPtrArray *list, const gchar *id);

/* Returns: (transfer full): the ids in @list, for a message */
gchar *tpu_devices_to_string (const GPtrArray *list);

/* tpu-worker.c: starts the threads of @pool, which tpu_pool_free() ends. */
gboolean tpu_workers_start (TpuPool *pool, GError **error);

/* With the lock held, which it lets go of meanwhile. Does the work of @worker, which is lent. */
void tpu_worker_stand_in (TpuWorker *worker);

/* tpu-shares.c, without the lock: leaves the elements of one run in a @request that has just been
 * filled. Returns: (transfer full) (nullable): the rest as shares, if @pool could spread them */
GPtrArray *tpu_shares_cut (TpuRequest *request, const TpuPool *pool);

/* With the lock held: adds the next spare share to the elements of @request, if it has one. */
gboolean tpu_shares_take_back (TpuRequest *request);

/* Without the lock, for a request or a share that has ended: retires the whole request, unless
 * another part of it is still to end. */
void tpu_shares_retire (TpuRequest *request);

/* tpu-request.c: checks sizes and completeness; of a request that is yet to be filled, only its
 * outputs. */
gboolean tpu_request_check (TpuRequest *request, GError **error);

/* Without the lock: calls the client's fill function, unless that is done. */
void tpu_request_fill (TpuRequest *request);

/* Without the lock: calls the done callback, takes @request off its queue, and drops the queue's
 * reference. */
void tpu_request_retire (TpuRequest *request);

/* tpu-mark.c, with the lock held: counts a retired @request in the marks behind it. */
void tpu_marks_pass (TpuQueue *queue, const TpuRequest *request);

/* tpu-model.c: makes what every model owns, once the fields that come from its settings are set. */
void tpu_model_init (TpuModel *model);

/* Takes @model, which has no pools yet.
 * Returns: (transfer full): an open model that is the same, if there is one; or else @model */
TpuModel *tpu_model_share (TpuModel *model);

/* tpu-pool.c. Returns: (transfer full) (nullable): a pool with its instances, and no threads yet */
TpuPool *tpu_pool_new (TpuSite *site, TpuBand band, GError **error);

/* Gives each worker an instance of @backend, for the operators around the model's package. */
gboolean tpu_pool_load_graphs (TpuPool *pool, const TpuBackend *backend, GError **error);

/* Without the lock, and once at most: starts a thread that builds the wide instance. */
void tpu_pool_widen (TpuPool *pool);

/* No queue leads to @pool any more. */
void tpu_pool_free (TpuPool *pool);

/* With the lock held, which the first drops while it waits. It gives up, leaving the worker's
 * `instance` at -1, if the worker holds up a request. */
void tpu_pool_take_instance (TpuWorker *worker);
void tpu_pool_return_instance (TpuWorker *worker);

/* tpu-routing.c, with the lock held. Returns: the route of @queue that would finish one more
 * request first, on a device that is ready if there is one */
TpuRoute *tpu_routing_choose (TpuQueue *queue);

/* With the lock held: makes @request wait on @route. */
void tpu_routing_enqueue (TpuRoute *route, TpuRequest *request);

/* With the lock held: moves what waits for @pool's device to the other devices of each model. */
void tpu_routing_evacuate (TpuPool *pool);

/* tpu-scheduler.c, with the lock held: adds @pool's instances to its device, or takes them off. */
void tpu_scheduler_count_instances (TpuPool *pool, gboolean is_counted);

/* With the lock held: starts whatever may start in the band of @pool's scheduler. */
void tpu_scheduler_dispatch (TpuPool *pool);

/* With the lock held: what is left of @worker's requests does not need the device. */
void tpu_scheduler_vacate (TpuWorker *worker);

/* With the lock held: @worker's requests have run or, if they are due and @preempted, wait again.
 * The worker is left with those that are to be retired. */
void tpu_scheduler_release (TpuWorker *worker, gboolean preempted);

/* tpu-cores.c, with the lock held: gives a @worker that was just admitted its place in the CPU's
 * background. */
void tpu_cores_add_worker (TpuWorker *worker);

/* With the lock held: pauses and resumes the background's workers.
 * Returns: the highest priority number among those that run, in either band; or G_MAXUINT */
guint tpu_cores_share (TpuScheduler *cpu);

G_END_DECLS

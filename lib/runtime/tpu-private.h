/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The runtime's own structures. A field marked (lock) is guarded by tpu_lock, which is held only to
 * move pointers and counts: never across a callback, a run or a load. */

#pragma once

#include "base/tpu-error.h"
#include "tpu-pause.h"
#include "tpu-policy.h"
#include "tpu-queue.h"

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

struct _TpuDevice {
  const gchar *id, *kind, *version;
  gboolean is_cpu, is_remote;

  /* The CPU's cores, fixed. Elsewhere (lock), and at least 1: the most instances of one model, or
   * on a server, which does its own sharing, @n_instances. */
  guint capacity;
  guint n_instances;               /* (lock) of all models */
  TpuPolicy policies[TPU_N_BANDS]; /* (lock) */
  guint load[TPU_N_BANDS];         /* (lock) how much of the capacity is taken */
  gint64 busy_time, busy_until;    /* (lock) */

  /* The CPU's alone, and all (lock). */
  GQueue background;  /* that band's admitted workers; the last is the first to be paused */
  guint n_finishing;  /* urgent workers that are in their done callbacks */
  gboolean is_shared; /* a background worker is running */
  cpu_set_t claimed;  /* the cores on which the urgent runs began */
  TpuHeadroom headroom;
};

typedef struct _TpuPool TpuPool;

/* A model on one device. */
typedef struct {
  TpuModel *model;
  TpuDevice *device;
  guint instances, threads, input_threads, output_threads;
  GHashTable *options;
  TpuPool *pools[TPU_N_BANDS]; /* each set once, under the model's build_lock */
} TpuSite;

struct _TpuModel {
  gint refs;
  const TpuBackend *backend;
  GBytes *bytes;
  gchar *name, *cache_dir;
  gboolean serial_load;
  TpuProfiler profiler;
  GPtrArray *devices;
  TpuSite *sites;
  guint n_sites;
  TpuTensorPool *tensors;
  GMutex build_lock;
  TpuSignature signature;

  /* Where an accelerator runs one operator of the graph: its layers, and who runs the others. */
  TpuSignature package;
  const TpuBackend *graph_backend; /* (nullable) */

  /* Where servers run it; each is set once, under the build_lock. */
  TpuService *service;
  gint is_served; /* atomic: they have told the signature */

  guint max_batch; /* elements in one call; G_MAXUINT if free, and 0 until the signature is read */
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
  gint64 admitted_at;   /* (lock) */
  TpuPause *pause;      /* (lock) (nullable): in the CPU's background */
} TpuWorker;

/* The instances and threads of a site in one band. */
struct _TpuPool {
  TpuSite *site;
  TpuBand band;
  TpuInstance **instances;
  TpuInstance **graphs; /* (nullable): for each worker, its own of the model's graph_backend */
  gboolean *taken;      /* (lock) for each instance */
  GCond instance_freed;
  TpuWorker *workers;
  GQueue idle;         /* (lock) workers, the most recently busy first */
  GQueue filling;      /* (lock) admitted workers that are yet to take an instance, in order */
  guint admitted;      /* (lock) workers that are filling or running */
  gint64 cost;         /* (lock) the usual device time of a request; 0 if unknown */
  gint64 last_used;    /* (lock) */
  gboolean stopping;   /* (lock) */
  gboolean is_counted; /* in its device's n_instances */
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

struct _TpuRequest {
  guint64 id;
  TpuModel *model;
  GPtrArray **inputs, **outputs; /* for each layer, a TpuTensor for each element */
  gboolean *wanted;
  guint n_elements, n_done;
  TpuFillFunc fill; /* NULL once it has been called */
  gpointer fill_data;
  gboolean filled, replaceable;
  guint batch_size;       /* (lock) */
  gint64 gather_deadline; /* (lock) */
  gint64 deadline;
  guint n_repeats; /* of calls that failed on a server */
  TpuDoneFunc done;
  gpointer done_data;
  GError *error;
  TpuTiming timing;
  gint cancelled; /* atomic */

  /* (lock) */
  TpuQueue *queue;
  guint64 position;
  TpuRoute *route;
  TpuWorker *worker; /* while it fills or runs */
  gint64 estimate;   /* what its lane was charged for this turn */
  gint64 settled;    /* its device time in earlier turns */
  gboolean started, retired;
};

static inline TpuBand
tpu_device_get_band (const TpuDevice *device, guint priority)
{
  return (device->is_cpu || device->is_remote) && priority > 0 ? TPU_BAND_BACKGROUND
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
  return site->device->is_cpu ? MIN (site->threads, site->device->capacity) : 1;
}

static inline gboolean
tpu_model_has_fixed_batch (const TpuModel *model)
{
  return model->max_batch > 1 && model->max_batch < G_MAXUINT;
}

/* Returns: how many elements one call takes at most */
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
  const TpuAccelerator *accelerator = model->backend->accelerator;

  if (model->service)
    return model->backend->remote->is_ready (model->service, site - model->sites, error);
  return !accelerator || accelerator->is_ready (site->pools[TPU_BAND_URGENT]->instances[0], error);
}

static inline gboolean
tpu_pool_is_pausable (const TpuPool *pool)
{
  return pool->band == TPU_BAND_BACKGROUND && pool->site->device->is_cpu;
}

static inline TpuPolicy *
tpu_pool_get_policy (const TpuPool *pool)
{
  return &pool->site->device->policies[pool->band];
}

/* Returns: (transfer container) (nullable): the devices that @ids names for a model of @backend */
GPtrArray *tpu_device_choose (const TpuBackend *backend, GBytes *model, const gchar *ids,
                              const gchar *name, GError **error);

/* Builds the pools for @priority that are missing. */
gboolean tpu_model_prepare (TpuModel *model, guint priority, GError **error);

TpuPool *tpu_pool_new (TpuSite *site, TpuBand band, GError **error);

/* No queue leads to @pool any more. */
void tpu_pool_free (TpuPool *pool);

/* The body of a worker's thread. */
gpointer tpu_worker_run (gpointer data);

/* With the lock held, which the first drops while it waits. It gives up, leaving `instance` at -1,
 * for a request that is cancelled. */
void tpu_worker_take_instance (TpuWorker *worker);
void tpu_worker_return_instance (TpuWorker *worker);

/* With the lock held, or on @worker's thread. */
gboolean tpu_worker_has_cancelled_request (const TpuWorker *worker);

/* Checks sizes and completeness; of a request that is yet to be filled, only its outputs. */
gboolean tpu_request_check (TpuRequest *request, GError **error);

/* These two call back, so the lock is not held. */
void tpu_request_fill (TpuRequest *request);
void tpu_request_complete (TpuRequest *request);

/* Without the lock: completes @request, takes it off its queue, and drops the queue's reference. */
void tpu_queue_retire (TpuRequest *request);

/* With the lock held: moves what waits for @pool's device to the other devices of each model. */
void tpu_queue_evacuate (TpuPool *pool);

/* With the lock held: counts a retired @request in the marks behind it. */
void tpu_marks_pass (TpuQueue *queue, const TpuRequest *request);

/* With the lock held: gives a @worker that was just admitted its place in the CPU's background. */
void tpu_cores_add_worker (TpuWorker *worker);

/* With the lock held: pauses and resumes the background's workers.
 * Returns: the highest priority number among those that run, in either band; or G_MAXUINT */
guint tpu_cores_share (TpuDevice *cpu);

/* With the lock held: starts whatever may start in the band of @pool's device. */
void tpu_scheduler_dispatch (TpuPool *pool);

/* With the lock held: what is left of @worker's requests does not need the device. */
void tpu_scheduler_vacate (TpuWorker *worker);

/* With the lock held: @worker's requests have run or, if they are due and @preempted, wait again.
 * It is left with those that are to be retired. */
void tpu_scheduler_release (TpuWorker *worker, gboolean preempted);

/* With the lock held. Returns: the route of @queue that would finish one more request first, on
 * a device that is ready if there is one */
TpuRoute *tpu_scheduler_choose_route (TpuQueue *queue);

G_END_DECLS

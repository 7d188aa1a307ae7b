/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shares the CPU between its bands. While urgent requests run, the background keeps only the cores
 * that they leave, and its other workers are paused.
 *
 * The kernel may still put an urgent thread and a background one on the same core, and takes
 * milliseconds to part them. So an urgent run also claims its core, and the background keeps off.
 */

#include "tpu-private.h"

static guint
get_priority (const TpuWorker *worker)
{
  return ((const TpuRequest *) worker->requests->pdata[0])->timing.priority;
}

void
tpu_cores_add_worker (TpuWorker *worker)
{
  TpuPool *pool = worker->pool;
  GQueue *workers = &tpu_pool_get_scheduler (pool)->background;
  GList *link = workers->tail;

  /* A worker that fills ahead stays behind those whose instance it will need. */
  while (link && pool->admitted <= pool->site->instances &&
         get_priority (link->data) > get_priority (worker))
    link = link->prev;
  g_queue_insert_after (workers, link, worker);
}

/* Whether somebody who is not in the background waits for @worker: a client that has cancelled,
 * or that has become urgent. */
static gboolean
is_awaited (const TpuWorker *worker)
{
  for (guint i = 0; i < worker->requests->len; i++) {
    if (((const TpuRequest *) worker->requests->pdata[i])->queue->priority == 0)
      return TRUE;
  }
  return tpu_worker_has_cancelled_request (worker);
}

guint
tpu_cores_share (TpuScheduler *cpu)
{
  guint urgent = cpu->load[TPU_BAND_URGENT] + cpu->n_finishing;
  guint taken = urgent + tpu_headroom_get_cores (&cpu->headroom), served = 0;

  for (const GList *link = cpu->background.head; link; link = link->next) {
    TpuWorker *worker = link->data;
    guint weight = tpu_site_get_weight (worker->pool->site);
    gboolean runs = urgent == 0 || taken + weight <= cpu->capacity || is_awaited (worker);

    if (runs) {
      taken += weight;
      served = MAX (served, get_priority (worker));
    }
    if (!worker->pause)
      continue;
    /* A paused worker stays where it is, so that each core has one to go on with. */
    if (runs || CPU_COUNT (&cpu->claimed) == 0)
      tpu_pause_keep_off (worker->pause, &cpu->claimed);
    tpu_pause_set (worker->pause, !runs);
  }
  cpu->is_shared = served > 0;
  return urgent == 0 && served == 0 ? G_MAXUINT : served;
}

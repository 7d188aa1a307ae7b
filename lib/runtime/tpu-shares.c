/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Spreads the elements of one request, such as a frame's tiles, over idle instances.
 *
 * Once it is filled, the request keeps the elements of one run, and the rest are cut into shares:
 * small requests of one run each. The request's own worker takes shares back from the front, so it
 * goes on as if nothing had been cut. The scheduler lends shares from the back to other workers of
 * the same pool. Whoever finishes last joins the outputs in order, and retires the request.
 *
 * The cuts do not depend on the load, so neither do the results. */

#include "tpu-private.h"

/* Returns: how many of @count elements go into one run */
static guint
get_share_size (const TpuSite *site, guint count)
{
  guint limit = tpu_model_get_batch_limit (site->model);

  /* A larger batch saves the CPU next to nothing, but it does save other devices. */
  if (tpu_site_shares_cpu (site) && !tpu_model_has_fixed_batch (site->model))
    return MIN (limit, (count + site->instances - 1) / site->instances);
  return limit;
}

static gboolean
has_own_outputs (const TpuRequest *request)
{
  for (guint i = 0; i < request->model->signature.outputs->len; i++) {
    if (request->outputs[i]->len > 0)
      return TRUE;
  }
  return FALSE;
}

/* Returns: (transfer full) */
static TpuRequest *
share_new (TpuRequest *whole, guint first, guint count)
{
  const TpuSignature *signature = &whole->model->signature;
  TpuRequest *share = tpu_request_new (whole->model);

  for (guint layer = 0; layer < signature->inputs->len; layer++) {
    for (guint i = first; i < first + count; i++)
      g_ptr_array_add (share->inputs[layer], tpu_tensor_ref (whole->inputs[layer]->pdata[i]));
  }
  for (guint layer = 0; layer < signature->outputs->len; layer++)
    share->wanted[layer] = whole->wanted[layer];
  share->n_elements = count;
  share->deadline = whole->deadline;
  share->queue = whole->queue;
  share->whole = whole;
  return share;
}

GPtrArray *
tpu_shares_cut (TpuRequest *request, const TpuPool *pool)
{
  guint count = request->n_elements, size = get_share_size (pool->site, count);
  GPtrArray *shares;

  if (pool->site->instances == 1 || pool->graphs || count <= size || request->error ||
      has_own_outputs (request))
    return NULL;
  shares = g_ptr_array_new_with_free_func ((GDestroyNotify) tpu_request_unref);
  for (guint first = size; first < count; first += size)
    g_ptr_array_add (shares, share_new (request, first, MIN (size, count - first)));
  request->n_elements = size;
  return shares;
}

gboolean
tpu_shares_take_back (TpuRequest *request)
{
  TpuShares *shares = &request->shares;

  if (request->error || !tpu_request_has_spare_share (request))
    return FALSE;
  request->n_elements += ((TpuRequest *) shares->all->pdata[shares->first_spare++])->n_elements;
  return TRUE;
}

static gint
compare_events (gconstpointer a, gconstpointer b)
{
  gint64 x = ((const TpuEvent *) a)->submitted, y = ((const TpuEvent *) b)->submitted;

  return (x > y) - (x < y);
}

static void
join (TpuRequest *whole, TpuRequest *share)
{
  TpuTiming *timing = &whole->timing;
  const TpuTiming *part = &share->timing;

  if (g_atomic_int_get (&share->cancelled))
    g_atomic_int_set (&whole->cancelled, TRUE);
  if (!whole->error)
    whole->error = g_steal_pointer (&share->error);
  for (guint layer = 0; layer < whole->model->signature.outputs->len; layer++) {
    for (guint i = 0; i < share->outputs[layer]->len; i++)
      g_ptr_array_add (whole->outputs[layer], tpu_tensor_ref (share->outputs[layer]->pdata[i]));
  }
  whole->n_elements += share->n_elements;
  whole->n_done += share->n_done;

  if (part->submitted > 0 && (timing->submitted == 0 || part->submitted < timing->submitted))
    timing->submitted = part->submitted;
  timing->completed = MAX (timing->completed, part->completed);
  timing->device_ns += part->device_ns;
  g_array_append_vals (timing->events, part->events->data, part->events->len);
}

void
tpu_shares_retire (TpuRequest *request)
{
  TpuRequest *whole = request->whole ? request->whole : request;
  g_autoptr (GPtrArray) all = NULL;
  gboolean is_last;

  g_mutex_lock (&tpu_lock);
  whole->shares.has_failed |= request->error != NULL;
  if ((is_last = whole->shares.n_lent == 0))
    all = g_steal_pointer (&whole->shares.all);
  else
    whole->shares.n_lent--;
  g_mutex_unlock (&tpu_lock);
  if (!is_last)
    return;

  if (all) {
    for (guint i = whole->shares.first_lent; i < all->len; i++)
      join (whole, all->pdata[i]);
    g_array_sort (whole->timing.events, compare_events);
    g_clear_pointer (&all, g_ptr_array_unref);
  }
  tpu_request_retire (whole);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Tells ThreadSanitizer what GLib and GStreamer do out of its sight: their locks are futexes, and
 * their reference counts atomics in code that was built without it. Each function here stands in
 * for the library's, says what that means, and calls it. */

#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

/* What the compiler calls for a write. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __tsan_write8 (void *address);

/* The library's own @name. */
#define REAL(name)                                                                                 \
  ({                                                                                               \
    static gpointer kept;                                                                          \
    (__typeof__ (&(name))) find_real (&kept, #name);                                               \
  })

/* Relaxed, or this would order the threads itself. */
static gpointer
find_real (gpointer *kept, const gchar *name)
{
  gpointer real = __atomic_load_n (kept, __ATOMIC_RELAXED);

  if (!real) {
    real = dlsym (RTLD_NEXT, name);
    __atomic_store_n (kept, real, __ATOMIC_RELAXED);
  }
  return real;
}

// NOLINTBEGIN(bugprone-macro-parentheses): Type is a type.
#define DEFINE_LOCK(Type, lock, trylock, unlock)                                                   \
  void (lock) (Type * mutex)                                                                       \
  {                                                                                                \
    REAL (lock) (mutex);                                                                           \
    __tsan_acquire (mutex);                                                                        \
  }                                                                                                \
  gboolean (trylock) (Type * mutex)                                                                \
  {                                                                                                \
    if (!REAL (trylock) (mutex))                                                                   \
      return FALSE;                                                                                \
    __tsan_acquire (mutex);                                                                        \
    return TRUE;                                                                                   \
  }                                                                                                \
  void (unlock) (Type * mutex)                                                                     \
  {                                                                                                \
    __tsan_release (mutex);                                                                        \
    REAL (unlock) (mutex);                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_LOCK (GMutex, g_mutex_lock, g_mutex_trylock, g_mutex_unlock)
DEFINE_LOCK (GRecMutex, g_rec_mutex_lock, g_rec_mutex_trylock, g_rec_mutex_unlock)

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  REAL (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end_time)
{
  gboolean is_signalled;

  __tsan_release (mutex);
  is_signalled = REAL (g_cond_wait_until) (cond, mutex, end_time);
  __tsan_acquire (mutex);
  return is_signalled;
}

#undef g_once_init_enter
gboolean
g_once_init_enter (volatile void *location)
{
  gboolean is_first = REAL (g_once_init_enter) (location);

  __tsan_acquire ((gpointer) location);
  return is_first;
}

#undef g_once_init_leave
void
g_once_init_leave (volatile void *location, gsize result)
{
  __tsan_release ((gpointer) location);
  REAL (g_once_init_leave) (location, result);
}

gboolean
g_atomic_ref_count_dec (gatomicrefcount *arc)
{
  __tsan_release (arc);
  if (!REAL (g_atomic_ref_count_dec) (arc))
    return FALSE;
  __tsan_acquire (arc);
  return TRUE;
}

static _Thread_local GDestroyNotify clear_next;

static void
acquire_and_clear (gpointer block)
{
  __tsan_acquire (block);
  if (clear_next)
    clear_next (block);
}

void
g_atomic_rc_box_release_full (gpointer mem_block, GDestroyNotify clear_func)
{
  clear_next = clear_func;
  __tsan_release (mem_block);
  REAL (g_atomic_rc_box_release_full) (mem_block, acquire_and_clear);
}

/* A queue between threads takes its lock by a call that does not come here. */
void
g_async_queue_push (GAsyncQueue *queue, gpointer data)
{
  __tsan_release (queue);
  REAL (g_async_queue_push) (queue, data);
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue, guint64 timeout)
{
  gpointer data = REAL (g_async_queue_timeout_pop) (queue, timeout);

  __tsan_acquire (queue);
  return data;
}

/* A pool of threads is built on such a queue. */

typedef struct {
  GFunc func;
  gpointer user_data;
} Work;

static void
do_work (gpointer item, gpointer data)
{
  Work *work = data;

  __tsan_acquire (item);
  work->func (item, work->user_data);
  __tsan_release (work);
}

GThreadPool *
g_thread_pool_new (GFunc func, gpointer user_data, gint max_threads, gboolean exclusive,
                   GError **error)
{
  Work *work = g_new (Work, 1);

  *work = (Work){ func, user_data };
  return REAL (g_thread_pool_new) (do_work, work, max_threads, exclusive, error);
}

gboolean
g_thread_pool_push (GThreadPool *pool, gpointer data, GError **error)
{
  __tsan_release (data);
  return REAL (g_thread_pool_push) (pool, data, error);
}

void
g_thread_pool_free (GThreadPool *pool, gboolean immediate, gboolean wait_)
{
  Work *work = pool->user_data;

  REAL (g_thread_pool_free) (pool, immediate, wait_);
  if (wait_) {
    __tsan_acquire (work);
    g_free (work);
  }
}

/* A pool hands its buffers on through an atomic queue. */
void
gst_mini_object_unref (GstMiniObject *mini_object)
{
  __tsan_release (mini_object);
  REAL (gst_mini_object_unref) (mini_object);
}

/* A pad that is flushing drops the buffer by a call that does not come here. */
GstFlowReturn
gst_pad_push (GstPad *pad, GstBuffer *buffer)
{
  __tsan_release (buffer);
  return REAL (gst_pad_push) (pad, buffer);
}

GstFlowReturn
gst_buffer_pool_acquire_buffer (GstBufferPool *pool, GstBuffer **buffer,
                                GstBufferPoolAcquireParams *params)
{
  GstFlowReturn flow = REAL (gst_buffer_pool_acquire_buffer) (pool, buffer, params);

  if (flow == GST_FLOW_OK)
    __tsan_acquire (*buffer);
  return flow;
}

/* The scheduler's state is mostly in queues, whose changes would otherwise go unseen. */

static void
note_change (GQueue *queue)
{
  __tsan_write8 (&queue->head);
  __tsan_write8 (&queue->length);
}

void
g_queue_push_head (GQueue *queue, gpointer data)
{
  note_change (queue);
  REAL (g_queue_push_head) (queue, data);
}

void
g_queue_push_tail (GQueue *queue, gpointer data)
{
  note_change (queue);
  REAL (g_queue_push_tail) (queue, data);
}

gpointer
g_queue_pop_head (GQueue *queue)
{
  note_change (queue);
  return REAL (g_queue_pop_head) (queue);
}

gboolean
g_queue_remove (GQueue *queue, gconstpointer data)
{
  note_change (queue);
  return REAL (g_queue_remove) (queue, data);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucpumeter.h"

#include <pthread.h>
#include <time.h>

typedef struct {
  GstClockTime counted; /* the reading of its clock up to which the total has it */
  clockid_t clock;
} Thread;

struct _GstTpuCpuMeter {
  GMutex lock;
  GArray *threads;
  GstClockTime total;
};

GstTpuCpuMeter *
gst_tpu_cpu_meter_new (void)
{
  GstTpuCpuMeter *meter = g_new0 (GstTpuCpuMeter, 1);

  g_mutex_init (&meter->lock);
  meter->threads = g_array_new (FALSE, FALSE, sizeof (Thread));
  return meter;
}

void
gst_tpu_cpu_meter_free (GstTpuCpuMeter *meter)
{
  g_array_unref (meter->threads);
  g_mutex_clear (&meter->lock);
  g_free (meter);
}

/* Returns: the time that @thread has used since the last call; 0 if it has ended */
static GstClockTime
advance (Thread *thread)
{
  GstClockTime before = thread->counted;
  struct timespec now;

  if (clock_gettime (thread->clock, &now) == 0)
    thread->counted = MAX (GST_TIMESPEC_TO_TIME (now), before);
  return thread->counted - before;
}

/* With the lock. Returns: the calling thread's index, or -1 */
static gint
find_caller (GstTpuCpuMeter *meter, clockid_t *clock)
{
  pthread_getcpuclockid (pthread_self (), clock);
  for (guint i = 0; i < meter->threads->len; i++) {
    if (g_array_index (meter->threads, Thread, i).clock == *clock)
      return (gint) i;
  }
  return -1;
}

void
gst_tpu_cpu_meter_enter (GstTpuCpuMeter *meter)
{
  Thread thread = { 0 };

  g_mutex_lock (&meter->lock);
  if (find_caller (meter, &thread.clock) < 0) {
    advance (&thread);
    g_array_append_val (meter->threads, thread);
  }
  g_mutex_unlock (&meter->lock);
}

gboolean
gst_tpu_cpu_meter_leave (GstTpuCpuMeter *meter)
{
  clockid_t clock;
  gint index;

  g_mutex_lock (&meter->lock);
  if ((index = find_caller (meter, &clock)) >= 0) {
    meter->total += advance (&g_array_index (meter->threads, Thread, index));
    g_array_remove_index_fast (meter->threads, index);
  }
  g_mutex_unlock (&meter->lock);
  return index >= 0;
}

void
gst_tpu_cpu_meter_leave_all (GstTpuCpuMeter *meter)
{
  gst_tpu_cpu_meter_read (meter);
  g_mutex_lock (&meter->lock);
  g_array_set_size (meter->threads, 0);
  g_mutex_unlock (&meter->lock);
}

void
gst_tpu_cpu_meter_follow (GstTpuCpuMeter *meter, GstMessage *message)
{
  GstStreamStatusType type;

  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_STREAM_STATUS)
    return;
  gst_message_parse_stream_status (message, &type, NULL);
  if (type == GST_STREAM_STATUS_TYPE_ENTER)
    gst_tpu_cpu_meter_enter (meter);
  else if (type == GST_STREAM_STATUS_TYPE_LEAVE)
    gst_tpu_cpu_meter_leave (meter);
}

GstClockTime
gst_tpu_cpu_meter_read (GstTpuCpuMeter *meter)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&meter->lock);

  for (guint i = 0; i < meter->threads->len; i++)
    meter->total += advance (&g_array_index (meter->threads, Thread, i));
  return meter->total;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Adds up the CPU time of threads while they work for one camera. Safe from any thread. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct _GstTpuCpuMeter GstTpuCpuMeter;

GstTpuCpuMeter *gst_tpu_cpu_meter_new (void);
void gst_tpu_cpu_meter_free (GstTpuCpuMeter *meter);

/* Counts the calling thread from here on, unless it is counted already. */
void gst_tpu_cpu_meter_enter (GstTpuCpuMeter *meter);

/* Stops counting the calling thread. Returns: whether it was counted */
gboolean gst_tpu_cpu_meter_leave (GstTpuCpuMeter *meter);

void gst_tpu_cpu_meter_leave_all (GstTpuCpuMeter *meter);

/* Counts the thread of a pad's task, if @message, in a bus's sync handler, is about one. */
void gst_tpu_cpu_meter_follow (GstTpuCpuMeter *meter, GstMessage *message);

GstClockTime gst_tpu_cpu_meter_read (GstTpuCpuMeter *meter);

G_END_DECLS

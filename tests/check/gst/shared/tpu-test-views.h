/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Results to attach, and results and regions as text. */

#pragma once

#include "gst/tpu-test-element.h"
#include "gst/tpu/gsttpu-private.h"

#define VIEW_CAPS "video/x-raw,framerate=25/1,format=RGBx,width=200,height=100"
#define HALF_SIZE "videoscale ! video/x-raw,width=100,height=50"

/* Returns: (transfer full): a dark frame of VIEW_CAPS */
GstBuffer *view_frame_new (void);

/* Returns: (transfer none): the object added, of class 3 and with a score of 0.75 */
TpuObject *add_object (TpuResults *results, const gchar *label, TpuBox box);
void add_class (TpuObject *object, const gchar *label, gfloat score);

/* Adds results of one such object to @frame, which is of VIEW_CAPS. */
void attach_object (GstBuffer *frame, const gchar *label, TpuBox box);

/* Returns: (transfer full): what an element would collect from @frame, at this size */
TpuResults *collect (GstBuffer *frame, guint width, guint height);

/* Returns: (transfer full): @frame, which is taken and of VIEW_CAPS, after the elements in @line */
GstBuffer *pass_through (const gchar *line, GstBuffer *frame);

/* Reports the test as skipped if the leak checker is on, which upstream's @element would trip. */
gboolean skips_leaking (const gchar *element);

/* Has the leak tracer pass over the mini objects that are alive now, which upstream never frees. */
void forgive_live_objects (void);

/* @want has "LABEL X,Y WxH[ in PARENT][ track N][ +CLASS]..." for each, with "; " between. */
void assert_objects (const TpuResults *results, const gchar *want);

/* @want has "ID LABEL X,Y WxH[ in PARENT]" for each, with "; " between. */
void assert_regions (GstBuffer *frame, const gchar *want);

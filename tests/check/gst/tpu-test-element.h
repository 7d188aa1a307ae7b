/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Harnesses, frames and messages, for the suites that run elements. */

#pragma once

#include "mock/tpu-mock.h"
#include "support/tpu-test.h"

#include <gst/check/gstharness.h>
#include <gst/tpu/tpu.h>
#include <gst/video/video.h>
#include <json-glib/json-glib.h>

#define FRAME_TIME (40 * GST_MSECOND)
/* Goes after a compositor, which leaks an allocator that it is offered. */
#define NO_ALLOCATOR "identity drop-allocation=true ! "
#define SMALL_CAPS "video/x-raw,framerate=25/1,format=RGB,width=8,height=8"

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, gst_harness_teardown)

/* Whether the GStreamer that runs tells a meta of crops, turns, borders and mixing. */
static inline gboolean
gstreamer_tells_moves (void)
{
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  return minor >= 28;
}

/* Loads this build's plugin and the mock back end. The functions that take a line do so too. */
void install_plugin (void);

/* Returns: (transfer full): @line with each @NAME@ made the path of that generated model, and each
 * @mock WORDS@ that of a mock one */
gchar *expand_models (const gchar *line);

/* Returns: (transfer full): a playing harness around the elements in @line, which is expanded. It
 * has a bus, and is not live. */
GstHarness *harness_new (const gchar *line, const gchar *caps);
GstHarness *live_harness_new (const gchar *line);

/* Returns: (transfer none): the harness's first element of @factory */
GstElement *find_element (GstHarness *h, const gchar *factory);

/* Blocks until a message of @type comes. Returns: (transfer full): its text, if it is an error, a
 * warning or an info */
gchar *wait_for_message (GstHarness *h, GstMessageType type);
gboolean has_message (GstHarness *h, GstMessageType type);

/* Checks that @line, which is expanded, cannot start, and that its error has each of the texts
 * given. */
void assert_start_fails (const gchar *line, ...) G_GNUC_NULL_TERMINATED;

/* Returns: (transfer full): the one element in @line, which is expanded */
GstElement *element_new (const gchar *line);

/* Takes @element to NULL, and blocks until whatever worked for it in the background has let go. */
void stop_and_wait_for_free (GstElement *element);

/* Returns: (transfer full): frame @index of SMALL_CAPS; each byte is @index, the mock's tag */
GstBuffer *small_frame_new (guint index);
void push_small_frames (GstHarness *h, guint first, guint count);

/* Returns: (transfer full) (nullable): small_frame_new() with too few bytes, or with a video meta
 * that is wrong. Each @index has another fault; NULL after the last. */
GstBuffer *broken_frame_new (guint index);

/* Returns: (transfer full): a dark frame for @caps with the rectangle @x, @y, @width, @height white
 */
GstBuffer *box_frame_new (const gchar *caps, gint x, gint y, gint width, gint height);

/* Returns: (transfer full): @frame, which is left alone, in other caps */
GstBuffer *convert_frame (GstBuffer *frame, const gchar *from, const gchar *to);

GstTpuInference get_inference (GstBuffer *buffer, guint index);

/* Pulls a frame, and checks that it is frame @index with one inference, of @status. */
void assert_next_frame (GstHarness *h, guint index, GstTpuStatus status);

/* Checks that @buffer has one object, with each edge within @tolerance. */
void assert_box (GstBuffer *buffer, gfloat x, gfloat y, gfloat width, gfloat height,
                 gfloat tolerance);

/* Returns: (transfer full): @text, which must be JSON */
JsonNode *parse_json (const gchar *text);

/* Returns: (transfer none): the node at @path, such as "objects/0/label", which must exist */
JsonNode *json_at (JsonNode *root, const gchar *path);

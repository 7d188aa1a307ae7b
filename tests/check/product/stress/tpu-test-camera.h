/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A seekable source that makes just the frames that it is asked for. Like a camera's driver, it may
 * have a fixed pool, whatever the allocation query says. */

#pragma once

#include <gst/base/gstpushsrc.h>
#include <gst/video/video.h>

#define TEST_TYPE_CAMERA (test_camera_get_type ())
G_DECLARE_FINAL_TYPE (TestCamera, test_camera, TEST, CAMERA, GstPushSrc)

/* A frame that cannot be read has this flag. */
#define TEST_FLAG_UNREADABLE GST_BUFFER_FLAG_CORRUPTED

/* What a camera films. */
typedef struct {
  const gchar *formats; /* with spaces between; a camera without faults has the first */
  guint least_side, most_side;
  /* Fills @frame, which has room for some padding, and sets its size. @faults is nullable. */
  void (*film) (GstBuffer *frame, const GstVideoInfo *info, guint64 number, GRand *faults);
} TestSubject;

/* Returns: a number below @range; 0, which always means that all is well, without @faults */
guint roll_fault (GRand *faults, guint range);

/**
 * test_camera_new:
 * @pool_size: 0 for none
 * @faults: (transfer full) (nullable): chooses frames to spoil, and when to send new caps, gaps,
 *   segments and drain queries
 *
 * Returns: (transfer floating)
 */
TestCamera *test_camera_new (const TestSubject *subject, gboolean is_live, guint pool_size,
                             GRand *faults);

/* Asks for @count more frames. A stop or a seek forgets those that are left. */
void test_camera_request (TestCamera *self, guint count);

/* Blocks until all that were asked for have been pushed. */
void test_camera_wait (TestCamera *self);

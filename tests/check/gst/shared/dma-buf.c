/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Frames and tensors behind descriptors. These are memfds, and this file stands in for the kernel's
 * side of DMA_BUF_IOCTL_SYNC. */

#include "tpu-test-layout.h"

#include "runtime/tpu-dma-buf.h"

#include <errno.h>
#include <gst/allocators/allocators.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DMA_BUF_CAPS "video/x-raw(memory:DMABuf),format=NV12," PICTURE_SIZE
#define DRM_CAPS(format)                                                                           \
  "video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=" format "," PICTURE_SIZE

static gint n_starts, n_ends, n_write_ends, sync_error;

int
ioctl (int fd, unsigned long request,
       ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
  const struct dma_buf_sync *sync;
  va_list arguments;

  va_start (arguments, request);
  sync = va_arg (arguments, gpointer);
  va_end (arguments);
  if (request != DMA_BUF_IOCTL_SYNC)
    return (int) syscall (SYS_ioctl, fd, request, sync);
  if ((errno = g_atomic_int_and (&sync_error, 0)))
    return -1;
  g_atomic_int_inc (sync->flags & DMA_BUF_SYNC_END ? &n_ends : &n_starts);
  if (sync->flags == (DMA_BUF_SYNC_END | DMA_BUF_SYNC_RW))
    g_atomic_int_inc (&n_write_ends);
  return 0;
}

static guint
count_mappings (void)
{
  g_autofree gchar *maps = NULL;
  guint count = 0;

  fail_unless (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  for (const gchar *at = maps; (at = strstr (at, "memfd:frame")); at++)
    count++;
  return count;
}

static gint
descriptor_new (gsize size)
{
  gint fd = memfd_create ("frame", MFD_CLOEXEC);

  fail_unless (ftruncate (fd, size) == 0);
  return fd;
}

/* Returns: (transfer full): the padded picture, in one memory or one a plane, not at their start */
static GstBuffer *
dma_picture_new (gint x, guint n_memories)
{
  g_autoptr (GstAllocator) allocator = gst_dmabuf_allocator_new ();
  g_autoptr (GstBuffer) picture = padded_picture_new (x);
  const GstVideoMeta *meta = gst_buffer_get_video_meta (picture);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0, PADDED_CHROMA };
  gint strides[GST_VIDEO_MAX_PLANES] = { PADDED_STRIDE, PADDED_STRIDE };
  GstBuffer *buffer = gst_buffer_new ();
  guint8 bytes[PADDED_SIZE];

  for (guint i = 0; i < n_memories; i++) {
    gsize size = gst_buffer_extract (picture, offsets[i], bytes,
                                     i + 1 < n_memories ? PADDED_CHROMA : PADDED_SIZE);
    gint fd = descriptor_new (100 + size);
    GstMemory *memory = gst_dmabuf_allocator_alloc (allocator, fd, 100 + size);

    fail_unless (pwrite (fd, bytes, size, 100) == (gssize) size);
    gst_memory_resize (memory, 100, size);
    gst_buffer_append_memory (buffer, memory);
  }
  gst_buffer_add_video_meta_full (buffer, meta->flags, meta->format, meta->width, meta->height, 2,
                                  offsets, strides);
  GST_BUFFER_PTS (buffer) = 0;
  return buffer;
}

static void
assert_passes_every_element (const gchar *caps)
{
  g_auto (GStrv) lines = list_elements ();

  for (guint i = 0; lines[i / 2]; i++) {
    g_autofree gchar *line = g_strconcat (lines[i / 2], " ! " FIND_BOX, NULL);
    g_autoptr (GstHarness) h =
        harness_new (g_str_equal (lines[i / 2], FIND_BOX) ? FIND_BOX : line, caps);
    g_autoptr (GstCaps) given = gst_caps_from_string (caps), got = NULL;
    g_autoptr (GstBuffer) frame = dma_picture_new (30, 1 + i % 2);
    const GstMemory *memory = gst_buffer_peek_memory (frame, 0);

    frame = gst_harness_push_and_pull (h, frame);
    assert_box_of_picture (frame, 30);
    fail_unless (gst_buffer_peek_memory (frame, 0) == memory, "%s", line);
    got = gst_pad_get_current_caps (h->sinkpad);
    fail_unless (gst_caps_is_equal (got, given), "%s", line);
  }
}

GST_START_TEST (test_every_element_takes_dma_bufs_under_their_own_and_plain_caps)
{
  assert_passes_every_element (DMA_BUF_CAPS);
  assert_passes_every_element (PICTURE_CAPS);
}
GST_END_TEST;

GST_START_TEST (test_drm_formats_are_taken_if_linear)
{
#if GST_CHECK_VERSION(1, 24, 0)
  g_autoptr (GstHarness) h = harness_new (FIND_BOX, DRM_CAPS ("NV12"));
  g_autoptr (GstCaps) tiled = gst_caps_from_string (DRM_CAPS ("NV12:0x0100000000000002"));
  g_autoptr (GstCaps) rgb = gst_caps_from_string (DRM_CAPS ("XR24"));
  g_autoptr (GstBuffer) frame = dma_picture_new (30, 1);

  assert_passes_every_element (DRM_CAPS ("NV12"));
  fail_if (gst_pad_peer_query_accept_caps (h->srcpad, tiled));
  fail_unless (gst_pad_peer_query_accept_caps (h->srcpad, rgb));

  gst_buffer_get_video_meta (frame)->format = GST_VIDEO_FORMAT_DMA_DRM;
  frame = gst_harness_push_and_pull (h, frame);
  assert_box_of_picture (frame, 30);
#else
  test_skip ("DMA_DRM came with GStreamer 1.24");
#endif
}
GST_END_TEST;

GST_START_TEST (test_a_memory_is_mapped_once_and_synchronised_for_each_read)
{
  GstHarness *h = harness_new (FIND_BOX, DMA_BUF_CAPS);
  GstBuffer *frame = dma_picture_new (30, 1);
  gint fd = gst_dmabuf_memory_get_fd (gst_buffer_peek_memory (frame, 0));

  gst_buffer_unref (gst_harness_push_and_pull (h, gst_buffer_ref (frame)));
  n_starts = n_ends = 0;
  for (gint i = 1; i <= 4; i++) {
    g_autoptr (GstBuffer) next = padded_picture_new (8 * i), result = NULL;
    guint8 bytes[PADDED_SIZE];

    fail_unless_equals_int (count_mappings (), 1);
    gst_buffer_extract (next, 0, bytes, sizeof bytes);
    fail_unless (pwrite (fd, bytes, sizeof bytes, 100) == sizeof bytes);
    sync_error = i == 2 ? EINTR : 0;
    result = gst_harness_push_and_pull (h, gst_buffer_ref (frame));
    assert_box_of_picture (result, 8 * i);
    fail_unless (n_starts == i && n_ends == i && n_write_ends == 0);
  }
  gst_harness_teardown (h);
  gst_buffer_unref (frame);
  fail_unless_equals_int (count_mappings (), 0);
}
GST_END_TEST;

GST_START_TEST (test_a_skipped_frame_is_not_touched)
{
  g_autoptr (GstHarness) h = harness_new (FIND_BOX " interval=0 ! tpumeta", DMA_BUF_CAPS);
  g_autoptr (GstBuffer) frame = gst_harness_push_and_pull (h, dma_picture_new (30, 1));

  fail_unless (frame && n_starts == 0 && count_mappings () == 0);
}
GST_END_TEST;

GST_START_TEST (test_a_descriptor_shorter_than_its_memory_fails_the_frame)
{
  g_autoptr (GstHarness) h = harness_new (FIND_BOX, DMA_BUF_CAPS);
  g_autoptr (GstBuffer) frame = dma_picture_new (30, 1);
  g_autofree gchar *warning = NULL;

  fail_unless (ftruncate (gst_dmabuf_memory_get_fd (gst_buffer_peek_memory (frame, 0)),
                          PADDED_CHROMA + 4096) == 0);
  frame = gst_harness_push_and_pull (h, frame);
  fail_unless_equals_int (get_inference (frame, 0).status, GST_TPU_STATUS_FAILED);
  warning = wait_for_message (h, GST_MESSAGE_WARNING);
  assert_contains (warning, "system memory");
  fail_unless_equals_int (n_starts, n_ends);
}
GST_END_TEST;

GST_START_TEST (test_the_overlay_draws_in_place_and_leaves_a_shared_dma_buf_alone)
{
#ifdef HAVE_OVERLAY
  g_autoptr (GstHarness) h = harness_new (FIND_BOX " ! tpuoverlay", DMA_BUF_CAPS);
  g_autoptr (GstHarness) strict = harness_new (FIND_BOX " ! tpuoverlay", DMA_BUF_CAPS);
  g_autoptr (GstBuffer) shared = dma_picture_new (32, 1), drawn = NULL, copy = NULL;
  g_autoptr (GstCaps) plain = gst_caps_from_string (PICTURE_CAPS), caps = NULL;
  g_autofree gchar *error = NULL;
  guint8 edge, copied_edge, shared_edge;

  drawn = gst_harness_push_and_pull (h, dma_picture_new (32, 2));
  fail_unless (gst_is_dmabuf_memory (gst_buffer_peek_memory (drawn, 0)));
  fail_unless (n_write_ends == 2 && n_starts == n_ends);
  gst_buffer_extract (drawn, 40 * PADDED_STRIDE + 32, &edge, 1);
  fail_if (edge == 235);

  copy = gst_harness_push_and_pull (h, gst_buffer_ref (shared));
  gst_buffer_extract (copy, 40 * 128 + 32, &copied_edge, 1);
  gst_buffer_extract (shared, 40 * PADDED_STRIDE + 32, &shared_edge, 1);
  fail_unless (copied_edge == edge && shared_edge == 235);
  caps = gst_pad_get_current_caps (h->sinkpad);
  fail_unless (gst_caps_is_equal (caps, plain));

  gst_harness_set_sink_caps_str (strict, DMA_BUF_CAPS);
  gst_harness_push (strict, gst_buffer_ref (shared));
  error = wait_for_message (strict, GST_MESSAGE_ERROR);
  assert_contains (error, "takes only DMA-BUFs");
#else
  test_skip ("tpuoverlay is not built");
#endif
}
GST_END_TEST;

GST_START_TEST (test_a_tensor_is_one_access_to_a_registered_descriptor)
{
  static const TpuLayer layer = { .name = "in", .type = TPU_TYPE_UINT8, .shape = { 1, { 1000 } } };
  g_autoptr (GError) absent = NULL, beyond = NULL, refused = NULL;
  gint fd = descriptor_new (4096);
  TpuDmaBuf *buffer = tpu_dma_buf_register (fd, TRUE, NULL);
  TpuTensor *tensor;
  gchar text[4];

  fail_if (tpu_dma_buf_register (-1, FALSE, &absent));
  assert_contains (absent->message, "Descriptor -1");
  fail_if (tpu_tensor_new_dma_buf (&layer, NULL, buffer, 4000, &beyond));
  assert_contains (beyond->message, "given 96");
  fail_if (tpu_tensor_new_dma_buf (&layer, NULL, buffer, G_MAXSIZE, NULL));
  sync_error = EIO;
  fail_if (tpu_tensor_new_dma_buf (&layer, NULL, buffer, 0, &refused));
  assert_contains (refused->message, "driver");

  fail_unless (pwrite (fd, "in", 3, 1024) == 3);
  tensor = tpu_tensor_new_dma_buf (&layer, NULL, buffer, 1024, NULL);
  tpu_dma_buf_deregister (buffer);
  fail_unless (tpu_tensor_is_bindable (tensor) && n_starts == n_ends + 1);
  fail_unless_equals_string (tensor->data, "in");
  g_strlcpy (tensor->data, "out", tensor->size);
  tpu_tensor_unref (tensor);
  fail_unless (n_starts == n_write_ends && count_mappings () == 0);
  fail_unless (pread (fd, text, 4, 1024) == 4);
  fail_unless_equals_string (text, "out");
  close (fd);
}
GST_END_TEST;

TEST_SUITE (dma_buf, test_every_element_takes_dma_bufs_under_their_own_and_plain_caps,
            test_drm_formats_are_taken_if_linear,
            test_a_memory_is_mapped_once_and_synchronised_for_each_read,
            test_a_skipped_frame_is_not_touched,
            test_a_descriptor_shorter_than_its_memory_fails_the_frame,
            test_the_overlay_draws_in_place_and_leaves_a_shared_dma_buf_alone,
            test_a_tensor_is_one_access_to_a_registered_descriptor);

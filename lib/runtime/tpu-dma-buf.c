/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-dma-buf.h"

#include "base/tpu-error.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct _TpuDmaBuf {
  gint fd;
  guint8 *data;
  gsize size;
  guint64 access; /* DMA_BUF_SYNC_READ or DMA_BUF_SYNC_RW */
};

static void
dma_buf_clear (gpointer data)
{
  TpuDmaBuf *self = data;

  if (self->data != MAP_FAILED)
    munmap (self->data, self->size);
  if (self->fd >= 0)
    close (self->fd);
}

void
tpu_dma_buf_deregister (TpuDmaBuf *buffer)
{
  g_atomic_rc_box_release_full (buffer, dma_buf_clear);
}

TpuDmaBuf *
tpu_dma_buf_register (gint fd, gboolean writable, GError **error)
{
  g_autoptr (TpuDmaBuf) self = g_atomic_rc_box_new (TpuDmaBuf);
  struct stat status;

  *self = (TpuDmaBuf){ .fd = fcntl (fd, F_DUPFD_CLOEXEC, 0),
                       .data = MAP_FAILED,
                       .access = writable ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ };
  if (self->fd >= 0 && fstat (self->fd, &status) == 0) {
    self->size = status.st_size;
    self->data =
        mmap (NULL, self->size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, self->fd, 0);
  }
  if (self->data != MAP_FAILED)
    return g_steal_pointer (&self);

  g_set_error (error, TPU_ERROR, TPU_ERROR_REQUEST,
               "Descriptor %d cannot be mapped for %s: %s. Give a DMA-BUF that was exported with "
               "that access.",
               fd, writable ? "writing" : "reading", g_strerror (errno));
  return NULL;
}

static gboolean
synchronise (const TpuDmaBuf *self, guint64 edge)
{
  struct dma_buf_sync sync = { edge | self->access };

  while (ioctl (self->fd, DMA_BUF_IOCTL_SYNC, &sync) != 0) {
    /* Memory that is no DMA-BUF, such as a memfd, has no device to wait for. */
    if (errno != EINTR && errno != EAGAIN)
      return errno == ENOTTY;
  }
  return TRUE;
}

guint8 *
tpu_dma_buf_begin_access (TpuDmaBuf *buffer, gsize *size, GError **error)
{
  if (!synchronise (buffer, DMA_BUF_SYNC_START)) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_FAILED,
                 "The driver does not hand its DMA-BUF to the CPU: %s. Use system memory with "
                 "this device.",
                 g_strerror (errno));
    return NULL;
  }
  *size = buffer->size;
  return ((TpuDmaBuf *) g_atomic_rc_box_acquire (buffer))->data;
}

void
tpu_dma_buf_end_access (TpuDmaBuf *buffer)
{
  synchronise (buffer, DMA_BUF_SYNC_END);
  tpu_dma_buf_deregister (buffer);
}

TpuTensor *
tpu_tensor_new_dma_buf (const TpuLayer *layer, const TpuShape *shape, TpuDmaBuf *buffer,
                        gsize offset, GError **error)
{
  gsize size;
  guint8 *data = tpu_dma_buf_begin_access (buffer, &size, error);
  TpuTensor *tensor;

  if (!data)
    return NULL;
  offset = MIN (offset, size);
  tensor = tpu_tensor_new_wrapped (layer, shape, data + offset, size - offset,
                                   (GDestroyNotify) tpu_dma_buf_end_access, buffer, error);
  if (!tensor)
    tpu_dma_buf_end_access (buffer);
  return tensor;
}

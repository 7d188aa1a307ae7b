/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The connection to one stick, and the words for what goes wrong with it. One thread uses it. */

#pragma once

#include "tpu-coral-ports.h"
#include "tpu-host.h"

G_BEGIN_DECLS

#define TPU_CORAL_CHECK_POWER                                                                      \
  "Check its power and its cable: use the short cable that came with it, on a USB 3 port or a "    \
  "powered hub."

typedef struct {
  guint number;
  guint timeout;       /* milliseconds for which the stick may be silent */
  gboolean has_failed; /* at work, so that it is left alone for a while after its next reset */
  gint stopping;       /* atomic: set by any thread to end the waits */

  /* Of the last open. */
  libusb_context *context; /* NULL once closed. No other stick shares it, or its events. */
  libusb_device_handle *handle;
  guint32 id;
  const gchar *path;
  gint speed;
  gint claimed; /* the interface, or -1 */
} TpuCoralUsb;

/* Reads something from the open stick, to see that it answers. */
typedef gboolean (*TpuCoralPingFunc) (TpuCoralUsb *usb, GError **error);

/* Opens the stick as it is now, and claims interface 0. */
gboolean tpu_coral_usb_open (TpuCoralUsb *usb, GError **error);

/* Whether @error is that of an open which found no stick. */
gboolean tpu_coral_usb_says_absent (const GError *error);

/* Resets the open stick, and waits until it can be opened as above and passes @ping.
 * @id: the one that it must come back with, or 0 for either */
gboolean tpu_coral_usb_reset (TpuCoralUsb *usb, guint32 id, TpuCoralPingFunc ping, GError **error);

/* Claims @interface in place of the one that is claimed. */
gboolean tpu_coral_usb_claim (TpuCoralUsb *usb, guint interface, GError **error);

/* Releases the interface, with @reset resets the port, and closes. Does nothing if it is closed. */
void tpu_coral_usb_close (TpuCoralUsb *usb, gboolean reset);

/**
 * tpu_coral_usb_control:
 * @actual: (out) (nullable): the bytes that moved. Without it, fewer than @length is an error.
 */
gboolean tpu_coral_usb_control (TpuCoralUsb *usb, guint8 type, guint8 request, guint16 value,
                                guint16 index, gpointer data, guint16 length, guint *actual,
                                GError **error);

/* Sets @error to the stick's name, and then @format. Returns: FALSE */
gboolean tpu_coral_usb_fail (const TpuCoralUsb *usb, GError **error, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

/* Sets @error for the libusb_error @code, met during @activity. Returns: FALSE */
gboolean tpu_coral_usb_explain (const TpuCoralUsb *usb, gint code, const gchar *activity,
                                GError **error);

G_END_DECLS

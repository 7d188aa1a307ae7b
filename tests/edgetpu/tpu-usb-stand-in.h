/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Stands in for libusb-1.0, with devices that are a few callbacks. Link it, or preload it.
 * It aborts where the real library's rules are broken. A context lists only the devices that were
 * there when it was made, as in a container that gets no hotplug events. */

#pragma once

#include <glib.h>
#include <libusb.h>

G_BEGIN_DECLS

/* In place of a libusb_transfer_status: the transfer stays pending. */
#define EMU_PENDING (-1)

typedef struct _EmuDevice EmuDevice;

/* All fields are under the bus's lock, and the callbacks are called with it. */
struct _EmuDevice {
  /* Returns: the bytes that moved, or a libusb_error */
  gint (*control) (EmuDevice *device, const struct libusb_control_setup *setup, guint8 *data);
  /* Both set the actual length. A write is offered once, as it is submitted. Events and interrupts
   * are asked for only while nothing else completes. Returns: the status, or EMU_PENDING */
  gint (*write) (EmuDevice *device, struct libusb_transfer *transfer);
  gint (*read) (EmuDevice *device, struct libusb_transfer *transfer);
  void (*reset) (EmuDevice *device);
  void (*closed) (EmuDevice *device); /* (nullable) */

  guint8 port;
  gint speed;
  guint32 id;         /* 0 while it is unplugged; see emu_device_become() */
  guint32 forbidden;  /* an id under which it may not be opened */
  gboolean is_seized; /* by another process */
  guint32 nodeless;   /* an id under which it is listed, but has no device node */
  gboolean fails_claim, fails_control, fails_submit; /* the next one only */

  /* The bus's own. */
  guint generation;
  guint n_writing; /* writes whose callbacks are yet to come */
  libusb_device_handle *claimer;
};

void emu_bus_lock (void);

/* Wakes all who wait, the host's event handlers too. */
void emu_bus_unlock (void);

/* The rest need the lock. */

/* Returns: FALSE if @deadline, by g_get_monotonic_time(), came before any change */
gboolean emu_bus_wait (gint64 deadline);

/* @device stays for ever. */
void emu_bus_add (EmuDevice *device);

/* Makes @device leave the bus, and unless @id is 0 come back under that. */
void emu_device_become (EmuDevice *device, guint32 id);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-coral-usb.h"

#define CONTROL_ATTEMPTS 5
#define SETTLE_TIME G_TIME_SPAN_SECOND
#define RESCAN_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

/* Beside the libusb_error codes, which are negative: the stick is there under its other id. */
#define OTHER_ID 1

#define NOT_PLUGGED_IN "is not plugged in. " TPU_CORAL_CHECK_POWER
#define GIVE_THE_BUS "A container or virtual machine must be given the whole bus. "

gboolean
tpu_coral_usb_fail (const TpuCoralUsb *usb, GError **error, const gchar *format, ...)
{
  g_autofree gchar *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNAVAILABLE, "The Coral edgetpu:%u%s%s %s", usb->number,
               usb->path ? " on USB port " : "", usb->path ? usb->path : "", text);
  return FALSE;
}

gboolean
tpu_coral_usb_explain (const TpuCoralUsb *usb, gint code, const gchar *activity, GError **error)
{
  const gchar *cause;

  switch (code) {
    case LIBUSB_ERROR_ACCESS:
      return tpu_coral_usb_fail (
          usb, error,
          "may not be opened by this user as %04x:%04x. It is 1a6e:089a until its firmware loads "
          "and 18d1:9302 afterwards, and both must be allowed: copy gst-tpu's udev rule "
          "60-gst-tpu-edgetpu.rules to /etc/udev/rules.d, join the group plugdev, and plug the "
          "stick in again.",
          usb->id >> 16, usb->id & 0xffff);
    case LIBUSB_ERROR_BUSY:
      return tpu_coral_usb_fail (usb, error,
                                 "is held by another process. Stop that one, run both pipelines in "
                                 "one process, or set device= to another stick.");
    case LIBUSB_ERROR_NO_MEM:
      return tpu_coral_usb_fail (
          usb, error,
          "got no memory for %s. All USB devices share a little, and a stick "
          "takes 3 MiB: raise the kernel's usbcore.usbfs_memory_mb.",
          activity);
    case LIBUSB_ERROR_NO_DEVICE:
      cause = "was unplugged, or dropped off the bus,";
      break;
    case LIBUSB_ERROR_PIPE:
      cause = "stalled";
      break;
    case LIBUSB_ERROR_TIMEOUT:
      cause = "timed out";
      break;
    default:
      cause = "had a USB error";
      break;
  }
  return tpu_coral_usb_fail (usb, error, "%s during %s (%s). " TPU_CORAL_CHECK_POWER, cause,
                             activity, libusb_error_name (code));
}

static gint
open_port (TpuCoralUsb *usb, guint32 id)
{
  g_autoptr (GArray) ports = tpu_coral_ports_scan (usb->context);

  for (guint i = 0; i < ports->len; i++) {
    const TpuCoralPort *port = &g_array_index (ports, TpuCoralPort, i);

    if (port->number == usb->number) {
      usb->id = port->id;
      usb->path = port->path;
      usb->speed = libusb_get_device_speed (port->device);
      usb->claimed = -1;
      return id == 0 || port->id == id ? libusb_open (port->device, &usb->handle) : OTHER_ID;
    }
  }
  return LIBUSB_ERROR_NOT_FOUND;
}

static gint
claim (TpuCoralUsb *usb, gint interface)
{
  gint code;

  if (usb->claimed == interface)
    return 0;
  if (usb->claimed >= 0)
    libusb_release_interface (usb->handle, usb->claimed);
  code = libusb_claim_interface (usb->handle, interface);
  usb->claimed = code == 0 ? interface : -1;
  return code;
}

/* Each attempt has a new context: an old one learns of changes from udev, which a container does
 * not hear. Where libusb cannot start, there is no bus to find a stick on. */
static gint
try_open (TpuCoralUsb *usb, guint32 id)
{
  gint code = libusb_init (&usb->context);

  if (code != 0) {
    g_debug ("libusb does not start: %s", libusb_error_name (code));
    usb->context = NULL;
    return LIBUSB_ERROR_NOT_FOUND;
  }
  if ((code = open_port (usb, id)) != 0)
    g_clear_pointer (&usb->context, libusb_exit);
  else if ((code = claim (usb, 0)) != 0)
    tpu_coral_usb_close (usb, FALSE);
  return code;
}

/* A container lists every device, but may lack the node of one that came after it started. */
static gboolean
explain_open (const TpuCoralUsb *usb, gint code, GError **error)
{
  if (code == LIBUSB_ERROR_ACCESS || code == LIBUSB_ERROR_BUSY)
    return tpu_coral_usb_explain (usb, code, "opening", error);
  return tpu_coral_usb_fail (
      usb, error,
      "is listed as %04x:%04x, but cannot be opened (%s). " GIVE_THE_BUS TPU_CORAL_CHECK_POWER,
      usb->id >> 16, usb->id & 0xffff, libusb_error_name (code));
}

gboolean
tpu_coral_usb_open (TpuCoralUsb *usb, GError **error)
{
  gint code = try_open (usb, 0);

  if (code == LIBUSB_ERROR_NOT_FOUND)
    return tpu_coral_usb_fail (usb, error, NOT_PLUGGED_IN);
  return code == 0 || explain_open (usb, code, error);
}

gboolean
tpu_coral_usb_says_absent (const GError *error)
{
  return g_str_has_suffix (error->message, NOT_PLUGGED_IN);
}

/* These pass in a moment or not at all: udev sets the permissions after a device appears, and the
 * old device is listed until the kernel has dropped it. */
static gboolean
is_brief (gint code)
{
  return code == LIBUSB_ERROR_ACCESS || code == LIBUSB_ERROR_BUSY || code == OTHER_ID;
}

/* Google's driver waits a second before each open, which they found to make transfer errors rarer.
 * We spend that only on a stick that has had one. */
static void
settle (TpuCoralUsb *usb)
{
  gint64 end =
      g_get_monotonic_time () + MIN (SETTLE_TIME, usb->timeout * G_TIME_SPAN_MILLISECOND / 2);

  for (gint64 left;
       (left = end - g_get_monotonic_time ()) > 0 && !g_atomic_int_get (&usb->stopping);)
    g_usleep (MIN (left, RESCAN_INTERVAL));
}

gboolean
tpu_coral_usb_reset (TpuCoralUsb *usb, guint32 id, TpuCoralPingFunc ping, GError **error)
{
  gint64 timeout = usb->timeout * G_TIME_SPAN_MILLISECOND, start, since;
  g_autoptr (GError) silence = NULL;
  gint code;

  tpu_coral_usb_close (usb, TRUE);
  if (usb->has_failed)
    settle (usb);
  usb->has_failed = FALSE;
  start = since = g_get_monotonic_time ();
  for (gint last = 0;; last = code) {
    gint64 now = g_get_monotonic_time ();

    g_clear_error (&silence);
    if ((code = try_open (usb, id)) == 0 && ping (usb, &silence))
      return TRUE;
    tpu_coral_usb_close (usb, FALSE);
    if (code != last)
      since = now;
    if (now - start >= 4 * timeout || (is_brief (code) && now - since >= timeout / 2) ||
        g_atomic_int_get (&usb->stopping))
      break;
    g_usleep (RESCAN_INTERVAL);
  }

  if (silence) {
    g_propagate_error (error, g_steal_pointer (&silence));
    return FALSE;
  }
  if (code != LIBUSB_ERROR_NOT_FOUND && code != OTHER_ID)
    return explain_open (usb, code, error);
  if (id == 0)
    return tpu_coral_usb_fail (
        usb, error, "did not come back after a reset. " GIVE_THE_BUS TPU_CORAL_CHECK_POWER);
  return tpu_coral_usb_fail (
      usb, error,
      "did not come back as %04x:%04x after a reset. " GIVE_THE_BUS TPU_CORAL_CHECK_POWER, id >> 16,
      id & 0xffff);
}

gboolean
tpu_coral_usb_claim (TpuCoralUsb *usb, guint interface, GError **error)
{
  gint code = claim (usb, (gint) interface);

  return code == 0 || tpu_coral_usb_explain (usb, code, "opening", error);
}

void
tpu_coral_usb_close (TpuCoralUsb *usb, gboolean reset)
{
  if (!usb->context)
    return;
  if (usb->claimed >= 0)
    libusb_release_interface (usb->handle, usb->claimed);
  /* It reports an error when the stick comes back as another device. */
  if (reset)
    libusb_reset_device (usb->handle);
  g_clear_pointer (&usb->handle, libusb_close);
  g_clear_pointer (&usb->context, libusb_exit);
}

gboolean
tpu_coral_usb_control (TpuCoralUsb *usb, guint8 type, guint8 request, guint16 value, guint16 index,
                       gpointer data, guint16 length, guint *actual, GError **error)
{
  guint attempts = 0;
  gint result;

  /* Waiting out a timeout again would only put off the reset. */
  do {
    result = libusb_control_transfer (usb->handle, type, request, value, index, data, length,
                                      usb->timeout);
  } while (result < 0 && result != LIBUSB_ERROR_NO_DEVICE && result != LIBUSB_ERROR_TIMEOUT &&
           ++attempts < CONTROL_ATTEMPTS);

  if (result < 0)
    return tpu_coral_usb_explain (usb, result, "a control transfer", error);
  if (actual)
    *actual = result;
  else if (result != length)
    return tpu_coral_usb_fail (
        usb, error, "cut a control transfer short, at %d of %u bytes. " TPU_CORAL_CHECK_POWER,
        result, length);
  return TRUE;
}

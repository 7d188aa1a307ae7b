/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Coral sticks on the stand-in bus, with faults to order. They compute nothing: each output, in the
 * chip's order, repeats the first EMU_ECHO_SIZE bytes of the first input as it was sent. They abort
 * the process if the host breaks the protocol, or runs a model whose parameters are not loaded.
 *
 * Preloaded, the library plugs in one stick that knows the files in $EMULATED_CORAL_MODELS. */

#pragma once

#include "tpu-usb-stand-in.h"

G_BEGIN_DECLS

#define EMU_ECHO_SIZE 4096

typedef enum {
  EMU_FAULT_NONE,
  /* These strike the next inference, and last until a reset. */
  EMU_FAULT_UNPLUG,
  EMU_FAULT_WRITE_STALL,
  EMU_FAULT_WRITE_SHORT,
  EMU_FAULT_WRITE_HANG,
  EMU_FAULT_READ_STALL,
  EMU_FAULT_OUTPUT_SHORT,
  EMU_FAULT_OUTPUT_LONG,
  EMU_FAULT_EVENT_SHORT,
  EMU_FAULT_EVENT_WRONG,
  EMU_FAULT_EVENT_LOST,
  EMU_FAULT_THERMAL,
  EMU_FAULT_FATAL,
  /* These last until they are taken back. */
  EMU_FAULT_DFU_REFUSED,
  EMU_FAULT_DFU_CORRUPTED,
  EMU_FAULT_NEVER_BOOTS,
  EMU_FAULT_NEVER_WAKES,
  EMU_FAULT_CONTROL_SHORT,
  EMU_FAULT_STAYS_HOT,      /* the thermal warning comes again at once */
  EMU_FAULT_LOSES_FIRMWARE, /* at each reset */
  EMU_FAULT_SLOW_START,     /* after each reset, one claim and one control transfer fail */
  EMU_FAULT_VANISHES,       /* once it has its firmware, as from a virtual machine */
} EmuFault;

/* Read and write the fields under the bus's lock. */
typedef struct {
  EmuDevice device;

  EmuFault fault;
  guint32 interrupts; /* to be raised */
  guint bad_reads;    /* of interrupts, yet to come: stalled and short ones in turn */
  guint stray_events; /* that belong to no execution, yet to be sent */
  guint piece;        /* the most bytes in one read of outputs; 0 for no limit */
  gint64 pace;        /* microseconds that each read of outputs takes */
  gboolean is_held;   /* inferences start, but give no outputs */

  guint resets, firmware_loads, cachings, inferences, acknowledgements;
  gboolean is_awake;
  guint clock_bits;
} EmuCoral;

/* These take the lock themselves. */

/* Makes all sticks able to run the compiled model at @path. */
void emu_coral_teach (const gchar *path);

/* @id: TPU_CORAL_ID_BOOTLOADER as when just plugged in, TPU_CORAL_ID_RUNNING, or 0 for unplugged
 * Returns: (transfer none) */
EmuCoral *emu_coral_new (guint8 port, guint32 id);

/* Cuts the power, and unless @id is 0 brings it back. */
void emu_coral_replug (EmuCoral *coral, guint32 id);

G_END_DECLS

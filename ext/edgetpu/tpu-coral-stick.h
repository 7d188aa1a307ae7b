/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* One stick, shared by all the models that use it. Its own thread opens it, does one run at a time,
 * answers its interrupts, and after a fault opens it again, for as long as that takes. Safe from
 * any thread.
 *
 * The driver knowingly differs from Google's in these ways:
 * - It claims the interface before the first reset, so that it never resets a stick that another
 *   process holds.
 * - After a reset it looks for the stick every 100 ms, takes it once it can be claimed and answers
 *   a read, and loads the firmware if that is gone. Google's sleeps for a second before each open,
 *   which makes transfer errors rarer. Ours waits like that only after a fault.
 * - Address fields hold fixed, distinct, page-aligned numbers, where Google's hold host pointers.
 * - It sends no execution before the last one's event, and ignores an event that is not due.
 * - It does not repeat a control transfer that timed out.
 * - It gives up on interrupts that cannot be read, where Google's reads again without end.
 * - It resets the stick after a fault, where Google's ends the process. */

#pragma once

#include "tpu-coral-chip.h"
#include "tpu-coral-pipes.h"

G_BEGIN_DECLS

#define TPU_CORAL_DEFAULT_TIMEOUT 6000

typedef struct _TpuCoralStick TpuCoralStick;

typedef struct {
  TpuCoralClock clock;
  gboolean reload_firmware;
  guint timeout; /* milliseconds for which the stick may be silent */
} TpuCoralSettings;

/* Nanoseconds of CLOCK_MONOTONIC; both are 0 for what did not happen. */
typedef struct {
  gint64 submitted, completed;
} TpuCoralSpan;

typedef struct {
  const TpuCoralPackage *package;
  const GArray *caching, *inference; /* from a program of @package */
  TpuCoralCancelFunc is_cancelled;   /* (nullable); called on any thread, and must not block */
  gpointer user_data;
  TpuCoralSpan spans[2]; /* (out): for each TpuEventKind */
} TpuCoralRun;

/* Starts to open stick @number, unless it is in use: its first user's @settings hold.
 * Returns: (transfer full) (nullable) */
TpuCoralStick *tpu_coral_stick_acquire (guint number, const TpuCoralSettings *settings,
                                        GError **error);

/* The last one blocks while the stick is closed. */
void tpu_coral_stick_release (TpuCoralStick *stick);

const TpuCoralSettings *tpu_coral_stick_get_settings (TpuCoralStick *stick);

/* Blocks until the stick is open, or a fresh attempt at that has failed. */
gboolean tpu_coral_stick_wait (TpuCoralStick *stick, GError **error);

/* Whether it is open. Never blocks. */
gboolean tpu_coral_stick_is_ready (TpuCoralStick *stick, GError **error);

/* Blocks until @run is done. Just after a fault it waits for one attempt to open the stick; once
 * that has failed, runs fail at once until the stick is back. */
gboolean tpu_coral_stick_run (TpuCoralStick *stick, TpuCoralRun *run, GError **error);

/* Makes the runs ask whether they are cancelled. Never blocks. */
void tpu_coral_stick_wake (TpuCoralStick *stick);

G_END_DECLS

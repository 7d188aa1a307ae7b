/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Runs the generated compiled models through the runtime and the real module, on emulated sticks.
 */

#pragma once

#include "base/tpu-error.h"
#include "runtime/tpu-queue.h"
#include "support/tpu-test.h"
#include "tpu-coral-ports.h"
#include "tpu-emulated-coral.h"

G_BEGIN_DECLS

#define RUNNING TPU_CORAL_ID_RUNNING
#define BOOTLOADER TPU_CORAL_ID_BOOTLOADER
#define UNPLUGGED 0

/* Does @statement with the emulated bus locked. */
#define ON_BUS(statement)                                                                          \
  G_STMT_START                                                                                     \
  {                                                                                                \
    emu_bus_lock ();                                                                               \
    statement;                                                                                     \
    emu_bus_unlock ();                                                                             \
  }                                                                                                \
  G_STMT_END

/* Blocks until @counter, a field of an EmuCoral, is at least @count. */
void await_count (const guint *counter, guint count);

/* Returns: @counter, a field of an EmuCoral */
guint get_count (const guint *counter);

/* A model, and a queue to it. */
typedef struct {
  TpuModel *model;
  TpuQueue *queue;
} Client;

/* Keeps the log off the terminal, and gives the driver a made-up firmware file.
 * Returns: (transfer none): a stick in the state @id */
EmuCoral *plug (guint8 port, guint32 id);

/* Ends the test as skipped unless LiteRT is installed. */
#define require_litert()                                                                           \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!litert_is_usable ())                                                                      \
      return;                                                                                      \
  }                                                                                                \
  G_STMT_END

gboolean litert_is_usable (void);

/* @name is a path, or the stem of a generated model. Returns: (transfer full): the path */
gchar *coral_model_path (const gchar *name);

/* Teaches the sticks the model @name, and opens it. @settings: (nullable) */
Client *client_new (const gchar *name, const TpuModelSettings *settings);
void client_free (Client *client);

/* Checks that @name does not open, under @code and with each of @parts, up to a NULL. */
void check_open_fails (const gchar *name, const TpuModelSettings *settings, TpuError code,
                       const gchar *const *parts);
#define assert_open_fails(name, settings, code, ...)                                               \
  check_open_fails (name, settings, code, (const gchar *const[]){ __VA_ARGS__ })

/* Returns: (transfer full): a request for all outputs, of @n_elements. Byte i of each input of
 * element e is @first + e + i, and a float is that over 256. */
TpuRequest *request_new (Client *client, guint8 first, guint n_elements);

/* These return (transfer full) a request of one element: one that is on its way, or done. */
TpuRequest *client_submit (Client *client, guint8 first);
TpuRequest *client_run (Client *client, guint8 first);

/* Runs a request, and checks that it fails for want of a stick with each of @parts, up to a NULL.
 */
void check_run_fails (Client *client, const gchar *const *parts);
#define assert_run_fails(client, ...)                                                              \
  check_run_fails (client, (const gchar *const[]){ __VA_ARGS__ })

/* Blocks until whether any stick of @client's is open equals @is_ready. */
void await_readiness (Client *client, gboolean is_ready);

/* Checks the first element's output @name. */
void assert_bytes (TpuRequest *request, const gchar *name, gconstpointer wanted, gsize size);

#define assert_output(request, name, ...)                                                          \
  assert_bytes (request, name, (const guint8[]){ __VA_ARGS__ }, sizeof ((guint8[]){ __VA_ARGS__ }))

/* @kinds has a "c" for each parameter caching, and an "i" for each inference. */
void assert_events (TpuRequest *request, const gchar *kinds);

/* Returns: the id of the device that ran @request */
const gchar *get_device (TpuRequest *request);

#define WITH(...) (&(const TpuModelSettings){ __VA_ARGS__ })

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Client, client_free)

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens ONNX Runtime, once for the process. */

#pragma once

#include "tpu-host.h"
#include "tpu-ort-slots.h"

G_BEGIN_DECLS

#define TPU_ORT_DECLARE_CONSTANT(name, value) TPU_##name = (value),
enum {
  TPU_ORT_CONSTANTS (TPU_ORT_DECLARE_CONSTANT) TPU_ORT_PLUGIN_CONSTANTS (TPU_ORT_DECLARE_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define TPU_ORT_DECLARE_SLOT(position, result, name, parameters) result (*name) parameters;

typedef struct {
  const gchar *version;
  GStrv providers;
  OrtEnv *env;
  OrtAllocator *allocator;
  OrtMemoryInfo *cpu_memory;
  TPU_ORT_SLOTS (TPU_ORT_DECLARE_SLOT)
  TPU_ORT_PLUGIN_SLOTS (TPU_ORT_DECLARE_SLOT)     /* NULL in a library that is too old */
  TPU_ORT_ASSIGNMENT_SLOTS (TPU_ORT_DECLARE_SLOT) /* likewise */
} TpuOrt;

/* Constant once tpu_ort_open() has succeeded. */
extern TpuOrt tpu_ort;

/* Safe from any thread. A failure is not remembered: the library may be installed later. */
gboolean tpu_ort_open (GError **error);

/* Frees @status. Returns: TRUE if it was %NULL; else @error has the library's words, less the C++
 * names, with the code TPU_ERROR_FAILED */
gboolean tpu_ort_check (OrtStatus *status, GError **error);

/* Whether the logged @message (nullable) says that a provider could not start. The library then
 * goes on as if that provider had declined every operator. */
gboolean tpu_ort_says_provider_failed (const gchar *message);

/* Returns: (transfer full) (nullable): the last error that the library logged on this thread, or
 * the first that says that a provider failed */
gchar *tpu_ort_take_logged_error (void);

/* Returns: (transfer full): a copy of @text, which is given back to the library's allocator */
gchar *tpu_ort_take_string (char *text);

G_END_DECLS

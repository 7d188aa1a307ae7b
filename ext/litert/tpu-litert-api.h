/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Opens LiteRT, once for the process. Its library comes without headers, so this declares the part
 * of the binary interface of version 2.2 that the back end uses. */

#pragma once

#include "tpu-host.h"

#include <stdbool.h>

G_BEGIN_DECLS

#define LITERT_OK 0
#define LITERT_MAX_RANK 8
#define LITERT_HARDWARE_CPU 1
#define LITERT_HARDWARE_GPU 2

typedef struct _LiteRtAccelerator LiteRtAccelerator;
typedef struct _LiteRtBuffer LiteRtBuffer;
typedef struct _LiteRtCompiled LiteRtCompiled;
typedef struct _LiteRtEnvironment LiteRtEnvironment;
typedef struct _LiteRtModel LiteRtModel;
typedef struct _LiteRtOpaque LiteRtOpaque;
typedef struct _LiteRtOptions LiteRtOptions;
typedef struct _LiteRtProfiler LiteRtProfiler;

typedef struct {
  guint rank : 7;
  guint has_strides : 1;
  gint32 dims[LITERT_MAX_RANK];
  guint32 strides[LITERT_MAX_RANK];
} LiteRtLayout;

typedef struct {
  gint element_type;
  LiteRtLayout layout;
} LiteRtTensorType;

typedef struct {
  gint tag;
  struct {
    gint type;
    union {
      gint64 integer;
      const gchar *text;
    };
  } value;
} LiteRtEnvironmentOption;

/* The library ignores what these return. */
typedef struct {
  gint (*init) (gpointer user_data, gconstpointer options, gsize size);
  gint (*prepare) (gpointer user_data, gsize n_inputs, const LiteRtLayout *inputs, gsize n_outputs,
                   LiteRtLayout *outputs);
  gint (*run) (gpointer user_data, gsize n_inputs, LiteRtBuffer *const *inputs, gsize n_outputs,
               LiteRtBuffer **outputs);
  gint (*destroy) (gpointer user_data);
} LiteRtKernel;

typedef struct {
  const gchar *name;
  gint type;
  guint64 start_us;
  guint64 duration_us;
  gsize memory_use[6];
  guint64 node;
  guint64 subgraph;
  gint source;
} LiteRtEvent;

typedef gint (*LiteRtDelegateFunc) (gpointer runtime, LiteRtEnvironment *environment,
                                    LiteRtAccelerator *accelerator, LiteRtOptions *options,
                                    gpointer *wrapper);

/* The first members of an accelerator's definition. */
typedef struct {
  guint16 size, major_version, minor_version, reserved;
  gpointer get_name, get_version, get_hardware, compiles;
  LiteRtDelegateFunc create_delegate;
} LiteRtAcceleratorTable;

/* clang-format off */

/* X (result, name without "LiteRt", parameters). A gint result is LITERT_OK or an error code. */
#define TPU_LITERT_FUNCTIONS(X) \
  X (gint, CreateEnvironment, (gint, const LiteRtEnvironmentOption *, LiteRtEnvironment **)) \
  X (gint, CreateModelFromBuffer, (LiteRtEnvironment *, gconstpointer, gsize, LiteRtModel **)) \
  X (void, DestroyModel, (LiteRtModel *)) \
  X (gint, CreateOptions, (LiteRtOptions **)) \
  X (void, DestroyOptions, (LiteRtOptions *)) \
  X (gint, SetOptionsHardwareAccelerators, (LiteRtOptions *, gint)) \
  X (gint, CreateOpaqueOptions, (const gchar *, gpointer, GDestroyNotify, LiteRtOpaque **)) \
  X (gint, AddOpaqueOptions, (LiteRtOptions *, LiteRtOpaque *)) \
  X (gint, AddCustomOpKernelOption, \
     (LiteRtOptions *, const gchar *, gint, const LiteRtKernel *, gpointer)) \
  X (gint, CreateCompiledModel, \
     (LiteRtEnvironment *, LiteRtModel *, LiteRtOptions *, LiteRtCompiled **)) \
  X (void, DestroyCompiledModel, (LiteRtCompiled *)) \
  X (gint, CompiledModelGetErrorMessages, (LiteRtCompiled *, char **)) \
  X (gint, SetCompiledModelCancellationFunction, (LiteRtCompiled *, gpointer, bool (*) (gpointer))) \
  X (gint, CompiledModelResizeInputTensor, (LiteRtCompiled *, gsize, gsize, const gint *, gsize)) \
  X (gint, GetCompiledModelOutputTensorLayouts, \
     (LiteRtCompiled *, gsize, gsize, LiteRtLayout *, bool)) \
  X (gint, RunCompiledModel, \
     (LiteRtCompiled *, gsize, gsize, LiteRtBuffer **, gsize, LiteRtBuffer **)) \
  X (gint, CreateTensorBufferFromHostMemory, \
     (const LiteRtTensorType *, gpointer, gsize, GDestroyNotify, LiteRtBuffer **)) \
  X (gint, GetTensorBufferHostMemory, (LiteRtBuffer *, gpointer *)) \
  X (gint, GetTensorBufferPackedSize, (LiteRtBuffer *, gsize *)) \
  X (void, DestroyTensorBuffer, (LiteRtBuffer *)) \
  X (gint, CompiledModelGetProfiler, (LiteRtCompiled *, LiteRtProfiler **)) \
  X (gint, StartProfiler, (LiteRtProfiler *)) \
  X (gint, GetNumProfilerEvents, (LiteRtProfiler *, gint *)) \
  X (gint, GetProfilerEvents, (LiteRtProfiler *, gint, LiteRtEvent *))

/* LiteRT exports these and does not promise them, so the CPU does without. */
#define TPU_LITERT_ACCELERATOR_FUNCTIONS(X) \
  X (gint, CreateAccelerator, (LiteRtAccelerator **)) \
  X (gint, SetAcceleratorGetName, (LiteRtAccelerator *, gpointer)) \
  X (gint, SetAcceleratorGetHardwareSupport, (LiteRtAccelerator *, gpointer)) \
  X (gint, SetDelegateFunction, (LiteRtAccelerator *, LiteRtDelegateFunc)) \
  X (gint, RegisterAccelerator, (LiteRtEnvironment *, LiteRtAccelerator *, gpointer, GDestroyNotify)) \
  X (gint, WrapDelegate, (gpointer, GDestroyNotify, gpointer *))

/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define TPU_LITERT_DECLARE(result, name, parameters) result (*name) parameters;

typedef struct {
  LiteRtEnvironment *environment; /* the CPU's */
  gboolean has_accelerator_calls; /* those functions, and @xnnpack */
  const LiteRtAcceleratorTable *const *xnnpack;
  TPU_LITERT_FUNCTIONS (TPU_LITERT_DECLARE)
  TPU_LITERT_ACCELERATOR_FUNCTIONS (TPU_LITERT_DECLARE)
} TpuLiteRt;

/* Constant once tpu_litert_open() has succeeded. */
extern TpuLiteRt tpu_litert;

/* Safe from any thread. A failure is not remembered: the library may be installed later. */
gboolean tpu_litert_open (GError **error);

/* Has LiteRT's own accelerators for @hardware, from the @folder (nullable) of their libraries.
 * Returns: (nullable): an environment that is never freed */
LiteRtEnvironment *tpu_litert_create_environment (gint hardware, const gchar *folder,
                                                  GError **error);

/* Returns: TRUE if @status is LITERT_OK; else @error has the code TPU_ERROR_FAILED */
gboolean tpu_litert_check (gint status, GError **error);

/* The same for a call on @compiled. What that has reported since the last check goes to the log,
 * and is the text of @error. */
gboolean tpu_litert_check_compiled (LiteRtCompiled *compiled, gint status, GError **error);

/* Returns: (transfer full) (nullable): a buffer that uses @data in place */
LiteRtBuffer *tpu_litert_wrap (TpuDataType type, const TpuShape *shape, gconstpointer data,
                               gsize size, GError **error);

gboolean tpu_litert_get_memory (LiteRtBuffer *buffer, gpointer *data, gsize *size, GError **error);

LiteRtLayout tpu_litert_make_layout (const TpuShape *shape);

/* For a LiteRtKernel that keeps nothing of its own. */
gint tpu_litert_kernel_init (gpointer user_data, gconstpointer options, gsize size);
gint tpu_litert_kernel_destroy (gpointer user_data);

G_END_DECLS

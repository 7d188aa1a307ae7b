/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The contract between the runtime and a back end.
 *
 * A back end is a module libgsttpu-NAME.so that exports tpu_backend_entry(). It stays loaded, links
 * only lib/base and tpu-layer.c, and opens its inference library only when a model or a list of
 * devices needs it.
 *
 * It logs through GLib in the domain "tpu-NAME": its library's warnings and errors at
 * G_LOG_LEVEL_MESSAGE, since they must never be fatal, and the rest at INFO or DEBUG. */

#pragma once

#include "base/tpu-error.h"

#include <gmodule.h>

G_BEGIN_DECLS

/* GIO's, which only a back end for servers needs. */
typedef struct _GCancellable GCancellable;

#define TPU_BACKEND_ABI 5

#define TPU_MAX_RANK 8
#define TPU_DIM_FREE (-1)

/* Tensor memory starts at a multiple of this, and this many bytes past its end may be read. */
#define TPU_TENSOR_ALIGN 64

typedef enum {
  TPU_TYPE_FLOAT32,
  TPU_TYPE_FLOAT16,
  TPU_TYPE_FLOAT64,
  TPU_TYPE_UINT8,
  TPU_TYPE_INT8,
  TPU_TYPE_UINT16,
  TPU_TYPE_INT16,
  TPU_TYPE_UINT32,
  TPU_TYPE_INT32,
  TPU_TYPE_UINT64,
  TPU_TYPE_INT64,
  TPU_TYPE_BOOL,
} TpuDataType;

typedef struct {
  guint rank;
  gint64 dims[TPU_MAX_RANK]; /* row-major; in a layer, TPU_DIM_FREE where a run decides */
} TpuShape;

/* One named input or output of a model. Plain data: copy it freely. */
typedef struct {
  const gchar *name; /* interned, valid UTF-8 */
  TpuDataType type;
  TpuShape shape;
  gboolean any_rank; /* the file does not state even the rank; @shape is empty */
  gboolean batched;  /* the first dimension is free, and is known to count batch elements */

  /* real = (stored - zero_point) * scale. A @scale of 0 means not quantised. */
  gfloat scale;
  gint32 zero_point;

  gsize padded_size;     /* bytes on the device; 0 if no more than the shape needs */
  guint execution_count; /* executions in one inference; 0 means 1 */
  gboolean cache_on_dram;
  const gchar *device_type; /* (nullable): an accelerator's own name for the type */
} TpuLayer;

/* What a model says of itself. The runtime makes the containers, and the back end fills them. */
typedef struct {
  GArray *inputs;         /* TpuLayer, in the file's order, without the weights */
  GArray *outputs;        /* TpuLayer, in the file's order */
  GHashTable *properties; /* owned strings to owned strings, such as ONNX's metadata_props */
  guint batch_limit;      /* the most elements that a free batch dimension takes; 0 for any */

  /* (nullable): interned words for how much of the graph a device took, where the CPU runs the
   * rest: "62 of 64 operators". */
  const gchar *device_share;

  /* The rest is for the package that a compiler made for an accelerator. Its own layers have the
   * shape batch, y, x, z of one execution. */
  GArray *device_inputs, *device_outputs;
  guint64 cache_token; /* models with the same, unless 0, do not evict each other's parameters */

  /* (nullable): set if the package is only this operator of the graph. The layers above are then
   * the operator's, and the graph goes to a back end that hosts packages. */
  const gchar *custom_op;
} TpuSignature;

typedef enum {
  TPU_EVENT_PARAMETER_CACHING,
  TPU_EVENT_INFERENCE,
} TpuEventKind;

/* One input of a run. A back end binds this memory, and does not copy it. */
typedef struct {
  TpuShape shape; /* no dimension is free; may differ from run to run where the layer's is */
  gconstpointer data;
  gsize size;
} TpuRunInput;

/* One execution on an instance, for one or several requests. The runtime keeps more behind these
 * fields. */
typedef struct {
  const TpuRunInput *inputs; /* one for each input layer */
  const gboolean *wanted;    /* one for each output layer; at least one is set */
  guint priority;            /* 0 is the highest */
  gint64 deadline;           /* of CLOCK_MONOTONIC, in nanoseconds; G_MAXINT64 for none */
} TpuRun;

/* Times are nanoseconds of CLOCK_MONOTONIC. */
typedef void (*TpuOperatorFunc) (const gchar *name, gint64 start, gint64 end, gpointer user_data);

/* All that the runtime knows of a device's nature. With none, the device is always there, and works
 * beside the CPU, as a GPU does. */
typedef enum {
  /* It computes on the CPU's cores, and has no other flag. All such devices have one scheduler,
   * which pauses a background run by pausing the thread that called run(). */
  TPU_DEVICE_SHARES_CPU = 1 << 0,
  /* It may be absent, or leave and come back. Its waiting requests then move to other devices. */
  TPU_DEVICE_MAY_VANISH = 1 << 1,
  /* It is a server, which other hosts may be using too. See TpuRemote. */
  TPU_DEVICE_IS_REMOTE = 1 << 2,
} TpuDeviceFlags;

/* Back ends that drive one device give it the same id, flags and limit. */
typedef struct {
  const gchar *id;             /* what the user types: "cpu", "cuda:0" */
  const gchar *kind, *version; /* only for showing: "gpu", "ONNX Runtime 1.24.2" */
  TpuDeviceFlags flags;
  guint max_instances; /* of one model; 0 for any number */
} TpuDeviceInfo;

/* @info need not outlive the call. */
typedef void (*TpuDeviceFunc) (const TpuDeviceInfo *info, gpointer user_data);

/* What a device must know of a model's free dimensions before it compiles the model. Each asks more
 * than the one before. */
typedef enum {
  TPU_FIX_NOTHING,
  TPU_FIX_SIZES,       /* all but the batch */
  TPU_FIX_BATCH_RANGE, /* and the largest batch */
  TPU_FIX_ALL,         /* it takes no free dimension, so the batch is 1 */
} TpuFixing;

/* Where a detector's output, which has a row of floats for each cell or anchor, keeps the scores
 * that decide whether a row is read at all. */
typedef struct {
  const gchar *output;
  guint n_columns;
  guint first, count; /* the columns of the scores */
  gboolean is_planar; /* each column is contiguous */
} TpuScores;

/* The last operators of a detector, which have been taken off its graph. What remains is the trunk.
 * Immutable, so safe from any thread. */
typedef struct _TpuTail TpuTail;
struct _TpuTail {
  GArray *inputs; /* TpuLayer: outputs of the trunk, which hold floats */
  TpuLayer output;

  /* Writes each row of @output that has a score of @threshold or more. Others may be all zero. */
  void (*run) (const TpuTail *tail, const gfloat *const *inputs, gfloat threshold, gfloat *output);
  void (*free) (TpuTail *tail);
};

typedef struct _TpuInstance TpuInstance;

/* A model on its servers. */
typedef struct _TpuService TpuService;

/* Nothing here outlives the call of load(), except @package, @on_operator and its data. */
typedef struct {
  GBytes *model;       /* take a reference to keep it; NULL for a model on a server */
  const gchar *name;   /* the file, for messages */
  const gchar *device; /* an id that this back end gave to a TpuDeviceFunc */
  guint threads;       /* 1 or more; with 1 no thread is started. Idle threads must sleep. */

  /* If not 0, only the batch is free in @model's inputs, and no run has a larger one than this. */
  guint batch_limit;

  /* (nullable): the files that belong to @model, such as its weights: name to GBytes. A back end
   * never reads them from disk itself, because only these bytes have been verified. */
  GHashTable *side_files;

  /* The user's options for this device, string to string. An unknown one is an error. */
  GHashTable *options;

  /* (nullable): an existing folder for whatever makes the next load faster. Other processes use it
   * too, and an entry may be stale or damaged: then it is rebuilt. */
  const gchar *cache_dir;

  /* (nullable): an instance loaded with these same settings, to share memory with. It may be
   * running, and may be unloaded first. */
  TpuInstance *sibling;

  /* (nullable): the graph has this custom operator, which TpuHost.run_package() runs. */
  const TpuSignature *package;

  /* (nullable): asks for a profile. Called for each operator that ran, until unload() ends. */
  TpuOperatorFunc on_operator;
  gpointer operator_data;

  /* (nullable): from TpuRemote.open(). It outlives the instance, which is for its server number
   * @server. */
  TpuService *service;
  guint server;
} TpuLoadSettings;

/* What the runtime does for a back end. All may be called from any thread. */
typedef struct {
  /* Opens the library in $GST_TPU_<BACKEND>_LIBRARY if that is set; else the first of @names found
   * beside the back end's module, or on the system. @cure ends the error's message.
   * Returns: (transfer none) (nullable): a resident module */
  GModule *(*open_library) (const gchar *backend, const gchar *const *names, const gchar *cure,
                            GError **error);

  /* Gives the memory for output @index of @run, before or after the model has run, and its @size in
   * bytes, which may be 0. Asking again replaces it. Returns: (transfer none) (nullable) */
  gpointer (*get_output) (TpuRun *run, guint index, const TpuShape *shape, gsize *size,
                          GError **error);

  /* Without any, the runtime records the whole run as one inference. */
  void (*add_event) (TpuRun *run, TpuEventKind kind, gint64 submitted, gint64 completed);

  /* TRUE once @run should stop. It is set before cancel() is called. */
  gboolean (*is_cancelled) (TpuRun *run);

  /* During @run, on its thread, and once: waits for the accelerator, and runs the package of
   * TpuLoadSettings on memory of the sizes of its layers. */
  gboolean (*run_package) (TpuRun *run, gpointer const *inputs, gpointer const *outputs,
                           GError **error);
} TpuHost;

/* What a back end adds if it runs models that were compiled for its devices alone. */
typedef struct {
  const gchar *title;    /* for messages: "a Coral Edge TPU" */
  const gchar *compiler; /* for messages: what a model needs compiling with */
  const gchar *host;     /* for messages: the back end to install for operators on the CPU */

  /* The layers of the whole graph and of the package, as far as the file tells them, even of a
   * model that load() refuses. */
  gboolean (*read_layers) (GBytes *model, const gchar *name, TpuSignature *signature,
                           GError **error);
} TpuAccelerator;

/* What a back end adds if its models are addresses, and run on servers. Each server is a device,
 * and each instance one request in flight. load() contacts nobody, and describe() is called only
 * after a good attach(). A run that fails, unless with TPU_ERROR_CANCELLED, is repeated on another
 * server if one is ready. */
typedef struct {
  /* The schemes of its addresses, in lower case, and NULL last. An address has the form
   * SCHEME://HOST[,HOST...]/NAME[/versions/VERSION], and those parts are shown to users. */
  const gchar *const *schemes;

  /* Calls @func once for each server that @address names. */
  gboolean (*list_servers) (const gchar *address, TpuDeviceFunc func, gpointer user_data,
                            GError **error);

  /* Starts asking the servers for the model, and does not wait. @options has the user's for each
   * server. Returns: (transfer full) (nullable) */
  TpuService *(*open) (const gchar *address, GHashTable *const *options, GError **error);

  /* Blocks, for a short time at most, until each server has been asked once, or until
   * @cancellable (nullable) is cancelled. One that is ready is enough. Any thread. */
  gboolean (*attach) (TpuService *service, GCancellable *cancellable, GError **error);

  /* Any thread; must not block. */
  gboolean (*is_ready) (TpuService *service, guint server, GError **error);

  /* After the last unload(). Waits for no server. */
  void (*close) (TpuService *service);
} TpuRemote;

typedef struct {
  guint abi_version; /* TPU_BACKEND_ABI; any other is refused at load */
  const gchar *name;
  const gchar *format;               /* for messages: "ONNX" */
  gint rank;                         /* of back ends that can do the same, the highest is used */
  const TpuAccelerator *accelerator; /* (nullable) */
  const TpuRemote *remote;           /* (nullable) */
  gboolean hosts_packages;           /* load() takes TpuLoadSettings.package */
  gboolean compiles_slowly;          /* it gets a cache folder even if the user names none */

  /* How well the start of @model looks like a format that this back end reads: 0 is not at all.
   * The highest score decides the format, and every back end that gives it may run the model, so
   * back ends for one format use one probe. A truncated file still matches. Opens no library.
   * NULL in a back end that reads only addresses. */
  guint (*probe) (GBytes *model);

  /* Optional. Any bytes may be given. Returns: (transfer none) (nullable): the values of the option
   * "precision" with which this CPU runs @model faster here than the file's own runtime does; the
   * fastest first, and NULL last. They depend on @model and the kind of CPU alone. */
  const gchar *const *(*offer) (GBytes *model);

  /* Optional. Any bytes may be given. Returns: (transfer full): @model with only @outputs, and the
   * operators that they need; or as it is, if it lacks one of them */
  GBytes *(*prune) (GBytes *model, const gchar *const *outputs);

  /* Optional. Any bytes may be given. Returns: (transfer full) (nullable): @model, rewritten so
   * that its input of that name has the shape of @picture; NULL, with the reason, if that cannot be
   * proved right. Outputs in 0..1 stay fractions of the file's own size. */
  GBytes *(*resize) (GBytes *model, const TpuLayer *picture, GError **error);

  /* Optional. Any bytes may be given. Takes off @model, whose input is fixed as @picture says, the
   * operators that are needed only at the rows whose @scores pass. @tail is (out) (transfer full).
   * Returns: (transfer full) (nullable): the trunk; or NULL, with the reason */
  GBytes *(*split) (GBytes *model, const TpuLayer *picture, const TpuScores *scores, TpuTail **tail,
                    GError **error);

  /* Optional, and both or neither. Any bytes may be given. get_fixing() gives TPU_FIX_NOTHING if
   * @model has no free input. fix_shapes() takes a TpuLayer for some inputs, and keeps a dimension
   * free that is free there too. Returns: (transfer full): @model, declaring those shapes */
  TpuFixing (*get_fixing) (GBytes *model, const gchar *device);
  GBytes *(*fix_shapes) (GBytes *model, const GArray *inputs);

  /* Opens the library, and calls @func for each device that it can run on, "cpu" included. NULL in
   * a back end that reads only addresses. */
  gboolean (*list_devices) (TpuDeviceFunc func, gpointer user_data, GError **error);

  /* Optional. The same for devices that take too long to find each time that a model loads. It is
   * called when the user asks for a list, and find_devices() finds them by id. */
  void (*list_costly_devices) (TpuDeviceFunc func, gpointer user_data);

  /* Optional. Calls @func for what an @id that is not listed stands for: a device that cannot be
   * enumerated ("openvino:GPU"), one that may come later, or a group. A NULL @id stands for the
   * device to wait for when none is listed. Does nothing if @id is not this back end's to judge.
   * Returns: FALSE, with the reason, if @id is wrong or, for NULL, if a device is set up badly */
  gboolean (*find_devices) (const gchar *id, TpuDeviceFunc func, gpointer user_data,
                            GError **error);

  /* Whether the option @name may be set for a model that is verified or sealed: whatever its value,
   * it makes the library read no other file, and write the model nowhere. If NULL, none may. */
  gboolean (*is_safe_option) (const gchar *name);

  /* Optional. Called once on each thread, before it first loads or runs anything on @device. */
  void (*bind_thread) (const gchar *device);

  /* May block, and may run in several threads at once. Returns: (transfer full) (nullable) */
  TpuInstance *(*load) (const TpuLoadSettings *settings, GError **error);

  /* These two are for local devices that may vanish, on which load() works without the device.
   * attach() blocks while it opens the device; run() does that too if need be. After
   * TPU_ERROR_UNAVAILABLE, from either, the back end keeps trying in the background. is_ready()
   * says whether the device is open, and must not block. Any thread. */
  gboolean (*attach) (TpuInstance *instance, GError **error);
  gboolean (*is_ready) (TpuInstance *instance, GError **error);

  /* Called before the first run. */
  gboolean (*describe) (TpuInstance *instance, TpuSignature *signature, GError **error);

  /* Optional. Returns: (nullable): a static word for the arithmetic that @instance uses, such as
   * "fp32", "bf16" or "int8"; NULL if it is not known */
  const gchar *(*get_precision) (TpuInstance *instance);

  /* Blocks until each wanted output is written to get_output()'s memory. One run at a time for
   * each instance, not always on the same thread. */
  gboolean (*run) (TpuInstance *instance, TpuRun *run, GError **error);

  /* Optional. Any thread; must not block. Makes a run in progress fail soon, and has no effect on
   * later ones. */
  void (*cancel) (TpuInstance *instance);

  /* Never called during a run. */
  void (*unload) (TpuInstance *instance);
} TpuBackend;

/* Called once. @host lives for ever, and so must the table returned. */
G_MODULE_EXPORT const TpuBackend *tpu_backend_entry (const TpuHost *host);

G_END_DECLS

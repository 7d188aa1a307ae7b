/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A TensorFlow Lite delegate that takes each ADD and each Coral package. It adds its option "bias"
 * to what it computes, so that a test can tell that it ran. As some real ones do, it claims to
 * follow changes of size, and keeps the size that it first saw. */

#include <gmodule.h>

enum {
  OP_ADD = 0,
  ALLOWS_DYNAMIC_TENSORS = 1,
  NEEDS_SHAPES = 2,
};

typedef struct {
  gint size;
  gint data[];
} IntArray;

typedef struct {
  gint type;
  gfloat *data;
  IntArray *dims;
  gint32 scale, zero_point, allocation_type;
  gsize bytes;
  gpointer unused[8];
} Tensor;

typedef struct {
  IntArray *inputs, *outputs, *intermediates, *temporaries;
  gpointer user_data;
} Node;

typedef struct _Context Context;
typedef struct _Delegate Delegate;

typedef struct {
  gpointer (*init) (Context *context, gconstpointer partition, gsize size);
  void (*free) (Context *context, gpointer user_data);
  gint (*prepare) (Context *context, Node *node);
  gint (*invoke) (Context *context, Node *node);
  gpointer describe;
  gint32 code;
  const gchar *custom_name;
  gint version;
  gpointer unused[3];
} Registration;

struct _Context {
  gsize n_tensors;
  gint (*get_plan) (Context *context, IntArray **plan);
  Tensor *tensors;
  gpointer unused[4];
  gint (*get_node) (Context *context, gint index, Node **node, Registration **registration);
  gint (*replace) (Context *context, Registration kernel, const IntArray *nodes,
                   Delegate *delegate);
};

struct _Delegate {
  gpointer data;
  gint (*prepare) (Context *context, Delegate *delegate);
  gpointer buffer_functions[3];
  gint64 flags;
  gpointer builder;
  gfloat bias;
};

typedef struct {
  Delegate *delegate;
  IntArray *nodes, *inputs, *outputs;
} Partition;

typedef struct {
  gfloat bias;
  gsize count;
} Kernel;

static gpointer
kernel_init (Context *context, gconstpointer data, gsize size)
{
  const Partition *partition = data;
  Kernel kernel = { partition->delegate->bias,
                    context->tensors[partition->outputs->data[0]].bytes / sizeof (gfloat) };

  return g_memdup2 (&kernel, sizeof kernel);
}

static void
kernel_free (Context *context, gpointer kernel)
{
  g_free (kernel);
}

/* The tests' models add a tensor to itself. */
static gint
kernel_invoke (Context *context, Node *node)
{
  const Kernel *kernel = node->user_data;
  const gfloat *x = context->tensors[node->inputs->data[0]].data;
  gfloat *y = context->tensors[node->outputs->data[0]].data;

  for (gsize i = 0; i < kernel->count; i++)
    y[i] = x[i] + x[i] + kernel->bias;
  return 0;
}

static gint
take_nodes (Context *context, Delegate *delegate)
{
  static const Registration kernel = { kernel_init, kernel_free, .invoke = kernel_invoke,
                                       .custom_name = "StandIn" };
  IntArray *plan;

  context->get_plan (context, &plan);

  g_autofree IntArray *taken = g_malloc0 ((plan->size + 1) * sizeof (gint));

  for (gint i = 0; i < plan->size; i++) {
    Registration *op;
    Node *node;

    context->get_node (context, plan->data[i], &node, &op);

    gboolean is_package = g_strcmp0 (op->custom_name, "edgetpu-custom-op") == 0;

    /* LiteRT cannot work out the shapes of an operator that it does not have. */
    if (is_package)
      delegate->flags &= ~(gint64) NEEDS_SHAPES;
    if (op->code == OP_ADD || is_package)
      taken->data[taken->size++] = plan->data[i];
  }
  return context->replace (context, kernel, taken, delegate);
}

G_MODULE_EXPORT Delegate *tflite_plugin_create_delegate (gchar **names, gchar **values, gsize count,
                                                         void (*report) (const gchar *message));
G_MODULE_EXPORT void tflite_plugin_destroy_delegate (Delegate *delegate);

Delegate *
tflite_plugin_create_delegate (gchar **names, gchar **values, gsize count,
                               void (*report) (const gchar *message))
{
  Delegate delegate = { .prepare = take_nodes, .flags = ALLOWS_DYNAMIC_TENSORS | NEEDS_SHAPES };

  for (gsize i = 0; i < count; i++) {
    if (!g_str_equal (names[i], "bias")) {
      report ("no such NPU");
      return NULL;
    }
    delegate.bias = (gfloat) g_ascii_strtod (values[i], NULL);
  }
  return g_memdup2 (&delegate, sizeof delegate);
}

void
tflite_plugin_destroy_delegate (Delegate *delegate)
{
  g_free (delegate);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Counts the operators that a GPU or a delegate took. LiteRT has no call for that, so this is a
 * delegate too: it comes next in line, reads the graph, and takes nothing. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* A flag of a delegate that follows changes of size by itself. */
#define TFLITE_ALLOWS_DYNAMIC_TENSORS 1

typedef struct _TfLiteContext TfLiteContext;
typedef struct _TfLiteDelegate TfLiteDelegate;

struct _TfLiteDelegate {
  gpointer data;
  gint (*prepare) (TfLiteContext *context, TfLiteDelegate *delegate);
  gpointer buffer_functions[3];
  gint64 flags;
  gpointer builder;
};

typedef struct {
  TfLiteDelegate counter;
  guint taken, left; /* operators */

  /* The first subgraph, and how many of its operators are the file's. The sink's come after them.
   */
  const TfLiteContext *main_graph;
  gint n_own;
} TpuLiteRtShare;

/* @share is never moved. With @is_resized, a new input size makes LiteRT hand the graph to every
 * delegate anew; LiteRT then takes no graph that computes sizes as it runs. */
void tpu_litert_share_init (TpuLiteRtShare *share, guint n_own, gboolean is_resized);

G_END_DECLS

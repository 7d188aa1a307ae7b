/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Memory that is wiped, and the lines of a key's text, read in place so that no copy is left. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* How each of minisign's files starts. Only the first word is asked for: what is pasted from a web
 * page may have a no-break space after it. */
#define TPU_UNTRUSTED "untrusted"
#define TPU_UNTRUSTED_COMMENT TPU_UNTRUSTED " comment:"

/* The bytes that may lie around a key's digits, those of a no-break space included. */
#define TPU_KEY_SPACES " \t\xc2\xa0"

/* Returns: (transfer full): @size zeros, wiped when freed. @data gets them, to fill in. */
GBytes *tpu_secret_new (gsize size, gpointer *data);

/* The same, of memory from g_malloc(). */
GBytes *tpu_secret_new_take (gpointer data, gsize size);

/* Borrowed, and not terminated. */
typedef struct {
  const gchar *text;
  gsize length;
} TpuLine;

/* Returns: all of @bytes but a byte order mark */
TpuLine tpu_line_start (GBytes *bytes);

/* Takes from @rest the next line that is not blank, without its indent and its line end. */
gboolean tpu_line_next (TpuLine *rest, TpuLine *line);

/* Whether @line started with @prefix, which is then dropped. */
gboolean tpu_line_skip (TpuLine *line, const gchar *prefix);

/* Whether @line is exactly @size bytes in base64. */
gboolean tpu_line_decode (TpuLine line, gpointer data, gsize size);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The side files that a model was signed together with. Its trusted comment lists them, so that
 * none can be removed, added, or swapped for another that the same key signed. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Appends to a trusted @comment the field that makes the model at @model_path head a bundle. */
void tpu_bundle_begin (GString *comment, const gchar *model_path);

/* Appends the field for the side file at @path, which holds @bytes. */
void tpu_bundle_add (GString *comment, const gchar *model_path, const gchar *path, GBytes *bytes);

/**
 * tpu_bundle_parse:
 * @bundle: (out) (transfer full) (nullable): the side files' digests by their absolute paths; NULL
 *   if the model was signed alone
 *
 * Returns: %FALSE if the model has been renamed, or a field is malformed
 */
gboolean tpu_bundle_parse (const gchar *comment, const gchar *model_path, GHashTable **bundle,
                           GError **error);

gboolean tpu_bundle_has (GHashTable *bundle, const gchar *path);

/* Whether @bundle lists the file at @path, with these @bytes. */
gboolean tpu_bundle_check (GHashTable *bundle, const gchar *path, GBytes *bytes, GError **error);

G_END_DECLS

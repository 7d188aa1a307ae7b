/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What may be shown of a camera's or a server's address. A password can stand anywhere in one, so
 * only the parts that are known to be safe are shown. docs/command.md lists them. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Stands for each part that is not shown. */
#define TPU_HIDDEN "***"

/* Whether @text, which a user typed for a file or an address, looks like an address, even one that
 * is malformed or lacks its scheme. */
gboolean tpu_address_detect (const gchar *text);

/* Returns: (transfer full): @address, which may be any text, with its safe parts alone */
gchar *tpu_address_show (const gchar *address);

/* For a setting that takes a path or a URI. Returns: (transfer full) (nullable): a path as it is, a
 * URI as from tpu_address_show(), and NULL for NULL */
gchar *tpu_address_show_if_uri (const gchar *text);

/* For what other programs say about @address, which may quote any part of it, escaped or not, or an
 * address that it led to. Returns: (transfer full): @text without what is hidden of those */
gchar *tpu_address_hide_in (const gchar *text, const gchar *address);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The characters that a reader of text can give. A space, a comma or a digit is one of them, so the
 * rules for lists of names do not apply. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Reads a character on each line, all on one line, a JSON list, or the YAML of PaddleOCR or
 * fast-plate-ocr. A few entries may be longer, as "blank" is.
 * Returns: (transfer full) (nullable): the entries, as strings; NULL if @text is no alphabet */
GPtrArray *tpu_alphabet_parse (const gchar *text);

G_END_DECLS

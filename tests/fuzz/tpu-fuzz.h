/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a fuzz target defines, and what it may use. GStreamer is initialised, without plugins;
 * criticals are fatal, and other messages are dropped. */

#pragma once

#include <glib.h>

/* The target. Aborts if @input, which has no byte to spare at its end, is handled wrongly. */
void tpu_fuzz (GBytes *input);

/* Replaces the file @name in a scratch folder. Returns: (transfer none): its path */
const gchar *tpu_fuzz_write (const gchar *name, GBytes *content);
const gchar *tpu_fuzz_write_text (const gchar *name, const gchar *text);

/* For libFuzzer, and for replay.c where that is not linked. */
int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const guint8 *data, gsize size);

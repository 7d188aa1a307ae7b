/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The commands of gst-tpu, and how they read their arguments and answer. Each takes its own name
 * and its arguments, and returns the exit status. */

#pragma once

#include "base/tpu-json-writer.h"
#include "feed/tpu-usage.h"

#include <stdio.h>

G_BEGIN_DECLS

enum {
  TPU_EXIT_OK,
  TPU_EXIT_FAILED,
  TPU_EXIT_USAGE,
};

#define TPU_DEFAULT_SECRET_KEY "gst-tpu.key"

typedef struct {
  const gchar *name, *operands, *about;
  gint (*run) (gchar **args);
  const gchar *examples; /* a line each, after "gst-tpu " */
} TpuCommand;

gint tpu_command_devices (gchar **args);
gint tpu_command_inspect (gchar **args);
gint tpu_command_bench (gchar **args);
gint tpu_command_run (gchar **args);
gint tpu_command_self_test (gchar **args);
gint tpu_command_keygen (gchar **args);
gint tpu_command_sign (gchar **args);
gint tpu_command_verify (gchar **args);
gint tpu_command_seal (gchar **args);

void tpu_command_start_gstreamer (gboolean with_plugins);

/* Makes @command the one that help and messages speak of. */
void tpu_command_begin (const TpuCommand *command);

/* Options under one heading of the help. */
typedef struct {
  const gchar *title;
  const GOptionEntry *entries;
} TpuOptionSection;

/* Takes the options out of @args (transfer full), which must leave the operands: none for NULL, one
 * for "NAME", at least one where it has "...", and any for "". Says what is wrong if it fails, and
 * exits after --help. */
gboolean tpu_command_parse (gchar ***args, const gchar *operand, const GOptionEntry *entries);

/* The same, for @sections that end with a NULL title. */
gboolean tpu_command_parse_sections (gchar ***args, const gchar *operand,
                                     const TpuOptionSection *sections);

/* Reads a whole number. @text (nullable) is what @option was given; without it, @value stays. */
gboolean tpu_command_parse_count (const gchar *option, const gchar *text, guint low, guint high,
                                  guint *value, GError **error);

/* Drops the command's name from @words, and the signatures that a shell's * brings along.
 * Returns: (transfer container) (nullable): the files, if any is left */
GPtrArray *tpu_command_list_files (GStrv words, GError **error);

/* Each writes one line, to standard output or to standard error. Control characters become spaces,
 * so that the name of a file, a layer or a class cannot move the cursor. */
void tpu_command_print (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
void tpu_command_say (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Says @error, and after --json prints it too. Returns: TPU_EXIT_USAGE for a G_OPTION_ERROR, else
 * TPU_EXIT_FAILED */
gint tpu_command_fail (const GError *error);

/* As tpu_command_fail(), for a wrong command line. Returns: TPU_EXIT_USAGE */
gint tpu_command_misuse (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Returns: (transfer full): the start of a report for --json, to which members can be added */
GString *tpu_command_begin_json (void);

/* Ends @json's outermost object, and prints it with a value on each line. */
void tpu_command_print_json (GString *json);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The commands of gst-tpu, and how they read their arguments and answer. Each takes its own name
 * and its arguments, and returns the exit status. */

#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

G_BEGIN_DECLS

enum {
  TPU_EXIT_OK,
  TPU_EXIT_FAILED,
  TPU_EXIT_USAGE,
};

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

/* Writes a line to standard error. */
void tpu_command_say (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Says @error, and after --json prints it too. Returns: TPU_EXIT_USAGE for a G_OPTION_ERROR, else
 * TPU_EXIT_FAILED */
gint tpu_command_fail (const GError *error);

/* Sets a G_OPTION_ERROR. Returns: FALSE */
gboolean tpu_command_refuse (GError **error, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

void tpu_command_print_json (JsonBuilder *builder);

/* @text: (nullable): need not be UTF-8 */
static inline void
tpu_json_add_text (JsonBuilder *json, const gchar *key, const gchar *text)
{
  g_autofree gchar *valid = text ? g_utf8_make_valid (text, -1) : NULL;

  json_builder_set_member_name (json, key);
  if (valid)
    json_builder_add_string_value (json, valid);
  else
    json_builder_add_null_value (json);
}

/* A negative @value is one that is not known. */
static inline void
tpu_json_add_count (JsonBuilder *json, const gchar *key, gint64 value)
{
  json_builder_set_member_name (json, key);
  if (value < 0)
    json_builder_add_null_value (json);
  else
    json_builder_add_int_value (json, value);
}

static inline void
tpu_json_add_number (JsonBuilder *json, const gchar *key, gdouble value)
{
  json_builder_add_double_value (json_builder_set_member_name (json, key), value);
}

static inline void
tpu_json_add_flag (JsonBuilder *json, const gchar *key, gboolean value)
{
  json_builder_add_boolean_value (json_builder_set_member_name (json, key), value);
}

static inline void
tpu_json_begin_list (JsonBuilder *json, const gchar *key)
{
  json_builder_begin_array (json_builder_set_member_name (json, key));
}

static inline void
tpu_json_begin_object (JsonBuilder *json, const gchar *key)
{
  json_builder_begin_object (json_builder_set_member_name (json, key));
}

G_END_DECLS

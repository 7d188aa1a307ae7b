/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The commands of gst-tpu. Each takes its own name and its arguments, and returns the exit status.
 */

#pragma once

#include <json-glib/json-glib.h>
#include <stdio.h>

G_BEGIN_DECLS

enum {
  TPU_EXIT_OK,
  TPU_EXIT_FAILED,
  TPU_EXIT_USAGE,
};

gint tpu_command_devices (gchar **args);
gint tpu_command_inspect (gchar **args);
gint tpu_command_self_test (gchar **args);
gint tpu_command_keygen (gchar **args);
gint tpu_command_sign (gchar **args);
gint tpu_command_verify (gchar **args);
gint tpu_command_seal (gchar **args);

/* Takes the options out of @args (transfer full), which must leave the one @operand (nullable).
 * Says what is wrong if it fails. */
gboolean tpu_command_parse (gchar ***args, const gchar *operand, const GOptionEntry *entries);

void tpu_command_print_json (JsonBuilder *builder);

static inline void
tpu_json_add_text (JsonBuilder *json, const gchar *key, const gchar *text)
{
  json_builder_set_member_name (json, key);
  if (text)
    json_builder_add_string_value (json, text);
  else
    json_builder_add_null_value (json);
}

static inline void
tpu_json_begin_list (JsonBuilder *json, const gchar *key)
{
  json_builder_begin_array (json_builder_set_member_name (json, key));
}

G_END_DECLS

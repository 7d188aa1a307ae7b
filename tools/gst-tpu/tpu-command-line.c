/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Options and help, and the messages that answer them. */

#include "tpu-commands.h"

#include "store/tpu-minisign.h"
#include "tpu-progress.h"
#include "tpu-secrets.h"

#include <stdlib.h>
#include <string.h>

static const TpuCommand *current;
static gboolean wants_json;

void
tpu_command_begin (const TpuCommand *command)
{
  g_autofree gchar *name = g_strconcat ("gst-tpu ", command->name, NULL);

  g_set_prgname (name);
  current = command;
}

static void
print_option (const GOptionEntry *entry)
{
  g_autofree gchar *name = NULL;

  if (entry->flags & G_OPTION_FLAG_OPTIONAL_ARG)
    name = g_strdup_printf ("%s[=%s]", entry->long_name, entry->arg_description);
  else
    name = g_strjoin ("=", entry->long_name, entry->arg_description, NULL);
  if (entry->short_name)
    printf ("  -%c, ", entry->short_name);
  else
    fputs ("      ", stdout);
  printf ("--%-27s %s\n", name, entry->description);
}

/* GOption's own help would hide every section but the first. */
static void
print_help (const TpuOptionSection *sections, const GOptionEntry *help)
{
  g_auto (GStrv) examples = g_strsplit (current->examples, "\n", 0);

  printf ("Usage: %s [OPTION...]%s%s\n\n%s.\n", g_get_prgname (), *current->operands ? " " : "",
          current->operands, current->about);
  for (const TpuOptionSection *section = sections; section->title; section++) {
    printf ("\n%s:\n", section->title);
    for (const GOptionEntry *entry = section->entries; entry->long_name; entry++)
      print_option (entry);
    if (section == sections)
      print_option (help);
  }
  puts ("\nExamples:");
  for (gchar **example = examples; *example; example++)
    printf ("  gst-tpu %s\n", *example);
}

/* GOption leaves it where an operand after it starts with a dash. */
static void
remove_separator (gchar **args)
{
  while (*args && !g_str_equal (*args, "--"))
    args++;
  g_free (*args);
  for (; *args; args++)
    args[0] = args[1];
}

gboolean
tpu_command_parse_sections (gchar ***args, const gchar *operand, const TpuOptionSection *sections)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;
  gboolean wants_help = FALSE;
  const GOptionEntry help[] = {
    { "help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "Show this", NULL },
    { NULL },
  };
  guint count;

  /* Before parsing, whose own failure is to be JSON too. */
  for (gchar **word = *args; *word && !g_str_equal (*word, "--"); word++)
    wants_json |= g_str_equal (*word, "--json");
  g_option_context_set_help_enabled (context, FALSE);
  g_option_context_add_main_entries (context, help, NULL);
  for (const TpuOptionSection *section = sections; section->title; section++)
    g_option_context_add_main_entries (context, section->entries, NULL);
  if (!g_option_context_parse_strv (context, args, &error)) {
    tpu_command_misuse ("%s.", error->message);
    return FALSE;
  }
  if (wants_help) {
    print_help (sections, help);
    exit (TPU_EXIT_OK);
  }

  remove_separator (*args);
  count = g_strv_length (*args) - 1;
  if (operand && *operand && count == 0)
    tpu_set_usage_error (&error, "Give a %.*s.", (gint) strcspn (operand, " ."), operand);
  else if (!operand ? count > 0 : count > 1 && *operand && !strstr (operand, "..."))
    tpu_set_usage_error (&error, "'%s' is an argument too many.", (*args)[operand ? 2 : 1]);
  if (error) {
    tpu_command_fail (error);
    return FALSE;
  }
  return TRUE;
}

gboolean
tpu_command_parse (gchar ***args, const gchar *operand, const GOptionEntry *entries)
{
  return tpu_command_parse_sections (args, operand,
                                     (TpuOptionSection[]){ { "Options", entries }, { NULL } });
}

gboolean
tpu_command_parse_count (const gchar *option, const gchar *text, guint low, guint high,
                         guint *value, GError **error)
{
  guint64 number;

  if (!text)
    return TRUE;
  if (!g_ascii_string_to_unsigned (text, 10, low, high, &number, NULL))
    return tpu_set_usage_error (error, "--%s cannot be '%s'. Give a whole number from %u to %u.",
                                option, text, low, high);
  *value = number;
  return TRUE;
}

GPtrArray *
tpu_command_list_files (GStrv words, GError **error)
{
  g_autoptr (GPtrArray) files = g_ptr_array_new ();

  for (gchar **word = words + 1; *word; word++) {
    if (!g_str_has_suffix (*word, TPU_SIGNATURE_SUFFIX))
      g_ptr_array_add (files, *word);
  }
  if (files->len > 0)
    return g_steal_pointer (&files);
  tpu_set_usage_error (error, "Give the files themselves, not their signatures.");
  return NULL;
}

G_GNUC_PRINTF (3, 0)
static void
write_line (FILE *to, const gchar *speaker, const gchar *format, va_list args)
{
  g_autofree gchar *whole = g_strdup_vprintf (format, args), *text = tpu_secrets_hide (whole);

  for (gchar *c = text; *c; c++)
    *c = g_ascii_iscntrl (*c) && *c != '\t' ? ' ' : *c;
  tpu_progress_clear ();
  fprintf (to, "%s%s%s\n", speaker, *speaker ? ": " : "", text);
}

void
tpu_command_print (const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  write_line (stdout, "", format, args);
  va_end (args);
}

void
tpu_command_say (const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  write_line (stderr, g_get_prgname () ? g_get_prgname () : "gst-tpu", format, args);
  va_end (args);
}

gint
tpu_command_fail (const GError *error)
{
  if (wants_json) {
    g_autoptr (GString) json = tpu_command_begin_json ();
    g_autofree gchar *text = tpu_secrets_hide (error->message);

    tpu_json_add_text (json, "error", text);
    tpu_json_end_object (json);
    tpu_progress_clear ();
    puts (json->str);
  }
  if (error->domain == G_OPTION_ERROR) {
    tpu_command_say ("%s Try '%s --help'.", error->message, g_get_prgname ());
    return TPU_EXIT_USAGE;
  }
  tpu_command_say ("%s", error->message);
  return TPU_EXIT_FAILED;
}

gint
tpu_command_misuse (const gchar *format, ...)
{
  g_autoptr (GError) error = NULL;
  va_list args;

  va_start (args, format);
  error = g_error_new_valist (G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, args);
  va_end (args);
  return tpu_command_fail (error);
}

GString *
tpu_command_begin_json (void)
{
  return g_string_new ("{");
}

void
tpu_command_print_json (GString *json)
{
  g_autofree gchar *text = NULL;

  tpu_json_end_object (json);
  text = tpu_json_indent (json->str);
  /* g_print() would convert the text to the locale's encoding. */
  puts (text);
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The gst-tpu command: the runtime without a pipeline. */

#include "tpu-commands.h"

#include "gst/tpu/gsttpu-private.h"

#include <locale.h>

static const struct {
  const gchar *name, *usage, *about;
  gint (*run) (gchar **args);
} commands[] = {
  { "devices", "devices", "List the devices, and the back ends that cannot run",
    tpu_command_devices },
  { "inspect", "inspect MODEL", "Show a model's layers, and how it is read", tpu_command_inspect },
  { "self-test", "self-test MODEL", "Try each Coral with a compiled model, and print a report",
    tpu_command_self_test },
  { "keygen", "keygen", "Make a key pair for signatures, or a key file for sealing",
    tpu_command_keygen },
  { "sign", "sign FILE...", "Sign models and their side files", tpu_command_sign },
  { "verify", "verify FILE...", "Check the signatures of files", tpu_command_verify },
  { "seal", "seal MODEL", "Encrypt a model with a key file", tpu_command_seal },
};

gboolean
tpu_command_parse (gchar ***args, const gchar *operand, const GOptionEntry *entries)
{
  g_autoptr (GOptionContext) context = g_option_context_new (operand);
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (context, entries, NULL);
  if (g_option_context_parse_strv (context, args, &error) &&
      (operand && g_str_has_suffix (operand, "...") ? g_strv_length (*args) >= 2
                                                    : g_strv_length (*args) == (operand ? 2 : 1)))
    return TRUE;
  g_printerr ("%s: %s. Try '%s --help'.\n", g_get_prgname (),
              error     ? error->message
              : operand ? "Give one model"
                        : "Too many arguments",
              g_get_prgname ());
  return FALSE;
}

void
tpu_command_print_json (JsonBuilder *builder)
{
  g_autoptr (JsonNode) root = json_builder_get_root (builder);
  g_autofree gchar *text = json_to_string (root, TRUE);

  /* Not g_print(), which would convert it to the locale's encoding. */
  puts (text);
}

static void
print_usage (FILE *to)
{
  fputs ("Usage: gst-tpu COMMAND [OPTION...]\n\nCommands:\n", to);
  for (guint i = 0; i < G_N_ELEMENTS (commands); i++)
    fprintf (to, "  %-16s %s\n", commands[i].usage, commands[i].about);
  fputs ("\n'gst-tpu COMMAND --help' lists a command's options.\n", to);
}

int
main (int argc, char **argv)
{
  setlocale (LC_CTYPE, "");
  if (argc == 2 && (g_str_equal (argv[1], "--help") || g_str_equal (argv[1], "-h"))) {
    print_usage (stdout);
    return TPU_EXIT_OK;
  }
  if (argc == 2 && g_str_equal (argv[1], "--version")) {
    puts (PACKAGE " " PACKAGE_VERSION);
    return TPU_EXIT_OK;
  }

  for (guint i = 0; argc > 1 && i < G_N_ELEMENTS (commands); i++) {
    g_autofree gchar *name = g_strconcat ("gst-tpu ", commands[i].name, NULL);

    if (!g_str_equal (argv[1], commands[i].name))
      continue;
    g_set_prgname (name);
    /* GStreamer is here for GST_DEBUG alone, so its plugins are not scanned. */
    g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
    gst_init (NULL, NULL);
    tpu_log_to_gstreamer ();
    return commands[i].run (argv + 1);
  }
  if (argc > 1)
    fprintf (stderr, "gst-tpu: There is no command '%s'.\n", argv[1]);
  print_usage (stderr);
  return TPU_EXIT_USAGE;
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-litert-delegate.h"

#define LIBRARIES                                                                                  \
  "libedgetpu.so.1 for a Coral (the package libedgetpu1-std), /usr/lib/teflon/libteflon.so for "   \
  "Rockchip and Amlogic (mesa-teflon-delegate), or libvx_delegate.so for NXP's i.MX 8M Plus "      \
  "(tensorflow-lite-vx-delegate)"

typedef TfLiteDelegate *(*CreateFunc) (gchar **names, gchar **values, gsize count,
                                       void (*report) (const gchar *message));

/* The library's callback has no user data. */
static GPrivate complaint = G_PRIVATE_INIT (g_free);

static void
keep_complaint (const gchar *message)
{
  g_message ("%s", message);
  g_private_replace (&complaint, g_utf8_make_valid (message, -1));
}

static CreateFunc
open_library (TpuLiteRtDelegate *delegate, GError **error)
{
  GModule *module = g_module_open (delegate->library, G_MODULE_BIND_LOCAL);
  CreateFunc create;

  if (module)
    g_module_make_resident (module);
  if (module && g_module_symbol (module, "tflite_plugin_create_delegate", (gpointer *) &create) &&
      g_module_symbol (module, "tflite_plugin_destroy_delegate", (gpointer *) &delegate->destroy))
    return create;
  g_set_error (error, TPU_ERROR, TPU_ERROR_BACKEND,
               "Cannot load '%s' as a TensorFlow Lite delegate: %s. Install one, and set library= "
               "to it: " LIBRARIES ".",
               delegate->library, g_module_error ());
  return NULL;
}

gboolean
tpu_litert_delegate_open (TpuLiteRtDelegate *delegate, GHashTable *options, GError **error)
{
  CreateFunc create;
  guint count;

  delegate->library = g_intern_string (g_hash_table_lookup (options, "library"));
  if (!delegate->library || !*delegate->library) {
    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "A delegate needs its library. Set options=library=FILE, such as " LIBRARIES ".");
    return FALSE;
  }
  if (!(create = open_library (delegate, error)))
    return FALSE;
  g_hash_table_remove (options, "library");

  g_autofree gchar **names = (gchar **) g_hash_table_get_keys_as_array (options, &count);
  g_autofree gchar **values = g_new0 (gchar *, count + 1);

  for (guint i = 0; i < count; i++)
    values[i] = g_hash_table_lookup (options, names[i]);
  g_private_replace (&complaint, NULL);
  if ((delegate->handle = create (names, values, count, keep_complaint)))
    return TRUE;

  const gchar *cause = g_private_get (&complaint);

  g_set_error (error, TPU_ERROR, TPU_ERROR_DEVICE,
               "The delegate '%s' does not start%s%s. Check its options, that its device is there "
               "with its kernel driver (gasket-dkms for a PCIe Coral), and that this user may open "
               "it.",
               delegate->library, cause ? ": " : "", cause ? cause : "");
  return FALSE;
}

void
tpu_litert_delegate_clear (TpuLiteRtDelegate *delegate)
{
  if (delegate->handle)
    delegate->destroy (g_steal_pointer (&delegate->handle));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GLib makes its table of quarks as it loads, and abandons it when it grows. A suppression cannot
 * tell that from any other g_malloc(), so what libraries allocate before main(), and what interning
 * does, is left out of LeakSanitizer's check instead. */

#include "tpu-test-leaks.h"

#include <dlfcn.h>

/* They are NULL without a sanitizer. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__ ((weak)) void __lsan_disable (void);
__attribute__ ((weak)) void __lsan_enable (void);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void
stop_checking (void)
{
  if (__lsan_disable != NULL)
    __lsan_disable ();
}

__attribute__ ((used,
                section (".preinit_array"))) static void (*const first) (void) = stop_checking;

__attribute__ ((constructor)) static void
check_again (void)
{
  if (__lsan_enable != NULL)
    __lsan_enable ();
}

void
test_ignore_leaks (gboolean ignore)
{
  if (ignore)
    stop_checking ();
  else
    check_again ();
}

/* These two stand in for GLib's. */
GQuark
g_quark_from_string (const gchar *string)
{
  static gpointer found;
  GQuark (*real) (const gchar *) = g_atomic_pointer_get (&found);
  GQuark quark;

  if (!real) {
    real = dlsym (RTLD_NEXT, "g_quark_from_string");
    g_atomic_pointer_set (&found, (gpointer) real);
  }
  stop_checking ();
  quark = real (string);
  check_again ();
  return quark;
}

const gchar *
g_intern_string (const gchar *string)
{
  return g_quark_to_string (g_quark_from_string (string));
}

void
test_set_log_function (GstLogFunction func, gpointer user_data)
{
  stop_checking ();
  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (func, user_data, NULL);
  check_again ();
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GLib makes its table of quarks as it loads, and abandons it when it grows. A suppression cannot
 * tell that from any other g_malloc(), so what libraries allocate before main(), and what interning
 * does, is left out of LeakSanitizer's check instead. */

#include "tpu-test-leaks.h"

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

/* Stands in for GLib's. */
const gchar *
g_intern_string (const gchar *string)
{
  GQuark quark;

  stop_checking ();
  quark = g_quark_from_string (string);
  check_again ();
  return g_quark_to_string (quark);
}

void
test_set_log_function (GstLogFunction func, gpointer user_data)
{
  stop_checking ();
  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (func, user_data, NULL);
  check_again ();
}

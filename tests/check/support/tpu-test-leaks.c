/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GLib makes its table of quarks as it loads, and abandons it when it grows. A suppression cannot
 * tell that from any other g_malloc(), so what libraries allocate before main() is left out of
 * LeakSanitizer's check instead. */

#include <stddef.h>

/* They are NULL without a sanitizer. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__ ((weak)) void __lsan_disable (void);
__attribute__ ((weak)) void __lsan_enable (void);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void
before_libraries (void)
{
  if (__lsan_disable != NULL)
    __lsan_disable ();
}

__attribute__ ((used,
                section (".preinit_array"))) static void (*const first) (void) = before_libraries;

__attribute__ ((constructor)) static void
after_libraries (void)
{
  if (__lsan_enable != NULL)
    __lsan_enable ();
}

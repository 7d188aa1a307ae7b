/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* For the suites that run codecs, parsers and an HTTP client under ThreadSanitizer. Those are more
 * libraries than tsan.supp could list, so calls such as memcpy() and free() are not watched at all.
 * The reads and writes of our own code still are. */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__tsan_default_options (void);

const char *
__tsan_default_options (void)
{
  return "ignore_interceptors_accesses=1";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

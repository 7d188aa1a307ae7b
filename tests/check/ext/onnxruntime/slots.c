/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Holds the back end's own declarations of ONNX Runtime to the real header. */

#include "support/tpu-test.h"

#ifdef HAVE_ORT_HEADER
#include <onnxruntime_c_api.h>

#include "tpu-ort-slots.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parts of a type */
#define CHECK_SLOT(position, result, name, parameters)                                             \
  fail_unless_equals_int (offsetof (OrtApi, name) / sizeof (TpuOrtSlot), position);                \
  fail_unless (                                                                                    \
      __builtin_types_compatible_p (__typeof__ (((OrtApi *) NULL)->name), result (*) parameters),  \
      #name " has another type");
#define CHECK_CONSTANT(name, value) fail_unless_equals_int (name, value);
#define CHECK_TYPE(ours, theirs, value)                                                            \
  fail_unless_equals_int (ONNX_TENSOR_ELEMENT_DATA_TYPE_##theirs, value);
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

GST_START_TEST (test_declarations_match_the_header)
{
#ifdef HAVE_ORT_HEADER
  TPU_ORT_SLOTS (CHECK_SLOT)
  TPU_ORT_CONSTANTS (CHECK_CONSTANT)
  TPU_ORT_ELEMENT_TYPES (CHECK_TYPE)
#if ORT_API_VERSION >= TPU_ORT_PLUGIN_API_VERSION
  TPU_ORT_PLUGIN_SLOTS (CHECK_SLOT)
  TPU_ORT_PLUGIN_CONSTANTS (CHECK_CONSTANT)
#endif
#if ORT_API_VERSION >= TPU_ORT_ASSIGNMENT_API_VERSION
  TPU_ORT_ASSIGNMENT_SLOTS (CHECK_SLOT)
#endif
  fail_unless_equals_int (offsetof (OrtApiBase, GetApi), offsetof (TpuOrtBase, get_slots));
  fail_unless_equals_int (offsetof (OrtApiBase, GetVersionString),
                          offsetof (TpuOrtBase, get_version));
#else
  test_skip ("ONNX Runtime's header is absent");
#endif
}
GST_END_TEST;

static Suite *
ort_slots_suite (void)
{
  Suite *suite = suite_create ("ort_slots");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_declarations_match_the_header);
  return suite;
}

GST_CHECK_MAIN (ort_slots);

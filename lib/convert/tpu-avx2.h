/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shorthand for the AVX2 kernels. */

#pragma once

#include <glib.h>
#include <immintrin.h>

static inline __m256i
load (gconstpointer aligned)
{
  return _mm256_load_si256 (aligned);
}

static inline void
store (gpointer aligned, __m256i value)
{
  _mm256_store_si256 (aligned, value);
}

/* Undoes the order that packing within lanes leaves, or prepares for unpacking. */
static inline __m256i
swap_middle_quarters (__m256i value)
{
  return _mm256_permute4x64_epi64 (value, _MM_SHUFFLE (3, 1, 2, 0));
}

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What holds of a decoder's results, whatever the model gave. */

#pragma once

#include "result/tpu-results.h"

/* Aborts unless every number is finite, scores lie within 0..1 with the best first, no box is
 * empty, masks are whole, and names are UTF-8. */
void assert_sound_results (const TpuResults *results);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What the site's targets share. A program that links it aborts if it tries to connect anywhere. */

#pragma once

#include "../tpu-fuzz.h"

/* Loads the elements that a site is made of, unless that has been done. */
void fuzz_site_load_elements (void);

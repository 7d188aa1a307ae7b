/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Finds the wrong values that only an element can know: a model that does not load, a line that
 * has one point. It contacts no camera or broker, and writes no recording. */

#pragma once

#include "site-config.h"

/* Starts each camera's elements, except those that @running (nullable) has too, and
 * prints each fault with its line. Returns: how many cameras have one */
guint site_try_cameras (const SiteConfig *config, const SiteConfig *running);

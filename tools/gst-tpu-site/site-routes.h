/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The site's addresses. gst-tpu-site.1 lists them. */

#pragma once

#include "site-guard.h"

/* @site outlives the result, which does not listen by itself. Returns: (transfer full) */
SoupServer *site_routes_new (Site *site);

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* How the cameras are doing, as JSON. */

#pragma once

#include "site.h"

/* Returns: (transfer full): a list with an object for each camera */
JsonNode *site_describe_cameras (Site *site);

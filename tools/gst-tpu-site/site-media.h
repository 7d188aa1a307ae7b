/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Serves the pictures and clips of events. No part of a path comes from the request. */

#pragma once

#include "site-guard.h"

/* Answers with the file that the member @which of the event @id names. */
void site_serve_media (Site *site, SoupServerMessage *message, const gchar *id, const gchar *which);

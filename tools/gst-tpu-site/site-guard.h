/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Decides who is answered, and bounds what a client can make the server hold. */

#pragma once

#include "site.h"

#include <libsoup/soup.h>

/* Listens for @server at the site's address, and refuses requests before any handler sees them.
 * @site and @server outlive the result. Returns: (transfer full) (nullable) */
GSocketService *site_guard_new (Site *site, SoupServer *server, GError **error);

/* Answers @message with @status, and @text for a person to read. */
void site_refuse (SoupServerMessage *message, guint status, const gchar *text);

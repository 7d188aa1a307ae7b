/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fuzz-site.h"

#include <gst/gst.h>
#include <sys/socket.h>

/* This stands in for the C library's function, whose declaration differs between systems. */
__attribute__ ((visibility ("default"))) int
refuse_connection (int fd, const struct sockaddr *address, socklen_t size) __asm__("connect");

int
refuse_connection (int fd, const struct sockaddr *address, socklen_t size)
{
  g_error ("Neither a site's file nor a request may open a connection.");
}

void
fuzz_site_load_elements (void)
{
  static const gchar *const paths[] = { PLUGIN_PATH, CORE_ELEMENTS_PATH };
  static GstPlugin *plugins[G_N_ELEMENTS (paths)];

  for (guint i = 0; i < G_N_ELEMENTS (paths); i++) {
    if (!plugins[i])
      plugins[i] = gst_plugin_load_file (paths[i], NULL);
    g_assert_nonnull (plugins[i]);
  }
}

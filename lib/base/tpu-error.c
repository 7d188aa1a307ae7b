/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-error.h"

GQuark
tpu_error_quark (void)
{
  /* GLib copies the name, since the back end that asks first might be unloaded. */
  return g_quark_from_string ("tpu-error-quark");
}

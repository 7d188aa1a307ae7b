/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The mock's twin has a folder of its own, so that only the tests that ask for it find it. */

#include "../tpu-mock.h"

const TpuBackend *
tpu_backend_entry (const TpuHost *host)
{
  return mock_get_twin (host);
}

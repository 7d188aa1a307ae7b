# SPDX-License-Identifier: LGPL-2.1-or-later
suites += element_suite + {'name' : 'stress/streams',
  'sources' : [element_suite['sources'], files('tpu-test-camera.c', 'tpu-test-line.c')],
  'deps' : [element_suite['deps'], gst_base_dep]}

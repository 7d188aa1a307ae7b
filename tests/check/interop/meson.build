view_suite = element_suite + {'sources' : [element_suite['sources'], files('tpu-test-views.c')]}

suites += view_suite + {'name' : 'interop/regions'}

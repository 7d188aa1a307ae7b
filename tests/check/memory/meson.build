memory_suite = element_suite + {
  'sources' : [element_suite['sources'], files('tpu-test-layout.c')],
  'deps' : [element_suite['deps'], dependency('gstreamer-allocators-1.0')],
  }

suites += [
  {'name' : 'memory/tensor-keys'},
  memory_suite + {'name' : 'memory/dma-buf'},
  memory_suite + {'name' : 'memory/padding'},
  memory_suite + {'name' : 'memory/steady-state',
    'sources' : [memory_suite['sources'], files('tpu-test-allocations.c')]},
]

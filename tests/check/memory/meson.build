memory_suite = element_suite + {
  'sources' : [element_suite['sources'], files('tpu-test-layout.c')],
  'deps' : [element_suite['deps'], dependency('gstreamer-allocators-1.0')],
  'c_args' : [element_suite['c_args'], pango_dep.found() ? '-DHAVE_OVERLAY' : []]}

suites += [
  {'name' : 'memory/tensor-keys'},
  memory_suite + {'name' : 'memory/dma-buf'},
  memory_suite + {'name' : 'memory/padding'},
  memory_suite + {'name' : 'memory/steady-state',
    'sources' : [memory_suite['sources'], files('tpu-test-allocations.c')]},
]
scripts += {'name' : 'memory/figures', 'args' : meson.project_source_root() / 'scripts' / 'lib'}

element_suite = {'sources' : files('tpu-test-element.c'), 'deps' : mock_dep,
  'c_args' : '-DTEST_PLUGIN="@0@"'.format(plugin.full_path())}

foreach name : ['cascade', 'convert', 'infer-live', 'infer-order', 'infer-settings', 'meta', 'meta-log',
    'regions']
  suites += element_suite + {'name' : 'elements/' + name}
endforeach
foreach name : ['infer-end', 'infer-latency', 'infer-pools', 'shapes']
  suites += element_suite + {'name' : 'elements/' + name}
endforeach
if pango_dep.found()
  suites += element_suite + {'name' : 'elements/hiding'}
  suites += element_suite + {'name' : 'elements/overlay'}
endif

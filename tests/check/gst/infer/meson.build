foreach name : ['cascade', 'filters', 'further', 'live', 'loader', 'order', 'pools', 'rate', 'settings', 'shapes', 'sizes', 'stats']
  suites += {'name' : 'gst/infer/' + name, 'deps' : element_test_dep}
endforeach
suites += {'name' : 'gst/infer/verified', 'deps' : [element_test_dep, tool_formats_dep]}

# The plugin exports nothing, so these two build the file whose functions they call.
plugin_headers_dep = declare_dependency(include_directories : include_directories('../../../../gst/tpu'))
foreach name, part : {'end' : 'repeats', 'latency' : 'latency'}
  suites += {'name' : 'gst/infer/' + name, 'deps' : [element_test_dep, plugin_headers_dep],
    'sources' : files('../../../../gst/tpu/infer/gsttpu' + part + '.c')}
endforeach

foreach name : ['cascade', 'end', 'live', 'order', 'pools', 'settings', 'shapes']
  suites += {'name' : 'gst/infer/' + name, 'deps' : element_test_dep}
endforeach
suites += {'name' : 'gst/infer/verified', 'deps' : [element_test_dep, tool_formats_dep]}

suites += {'name' : 'gst/track/element', 'deps' : element_test_dep}
suites += {'name' : 'gst/track/movement', 'deps' : element_test_dep}
suites += {'name' : 'gst/track/names', 'deps' : element_test_dep}

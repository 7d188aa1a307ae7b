suites += {'name' : 'gst/track/element', 'deps' : element_test_dep}

suites += {'name' : 'lib/infer/latency', 'deps' : element_test_dep}

suites += {'name' : 'ext/litert/backend', 'deps' : fixture_dep, 'c_args' : ext_c_args}

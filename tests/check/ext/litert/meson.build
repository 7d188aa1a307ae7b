suites += {'name' : 'ext/litert/backend', 'deps' : fixture_dep, 'c_args' : ext_c_args}

stand_in_delegate = shared_module('stand-in-delegate', 'stand-in-delegate.c',
  dependencies : gmodule_dep)
test_models += stand_in_delegate
suites += {'name' : 'ext/litert/delegates', 'deps' : [fixture_dep, element_test_dep],
  'c_args' : '-DSTAND_IN_DELEGATE="@0@"'.format(stand_in_delegate.full_path())}
scripts += {'name' : 'ext/litert/gpu'}

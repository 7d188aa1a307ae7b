client_test_dep = declare_dependency(
  link_with : static_library('test-client', 'tpu-test-client.c',
    dependencies : [check_deps, mock_dep], kwargs : check_options),
  dependencies : mock_dep)

foreach name : ['cores', 'requests', 'resolve', 'scheduling', 'spreading']
  suites += {'name' : 'lib/runtime/' + name, 'deps' : client_test_dep}
endforeach
foreach name : ['policy', 'tensor-keys']
  suites += {'name' : 'lib/runtime/' + name}
endforeach

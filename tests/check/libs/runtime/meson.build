client = files('tpu-test-client.c')
suites += [
  {'name' : 'libs/runtime/cores', 'sources' : client, 'deps' : mock_dep},
  {'name' : 'libs/runtime/policy'},
  {'name' : 'libs/runtime/requests', 'sources' : client, 'deps' : mock_dep},
  {'name' : 'libs/runtime/scheduling', 'sources' : client, 'deps' : mock_dep},
]

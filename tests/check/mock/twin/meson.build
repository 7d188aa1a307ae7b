mock_twin = shared_module('gsttpu-twin', 'tpu-mock-twin.c',
  link_with : mock_library,
  dependencies : base_dep)

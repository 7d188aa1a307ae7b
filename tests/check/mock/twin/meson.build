# Tests link it only so that it is built with them.
mock_twin = shared_library('gsttpu-twin', 'tpu-mock-twin.c',
  link_with : mock_library,
  dependencies : base_dep)

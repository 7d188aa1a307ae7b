# Tests link it too, to steer the copy that the runtime loads.
mock_dep = declare_dependency(
  sources : get_option('b_sanitize') == 'thread' ? files('tpu-test-sync.c') : [],
  link_with : shared_library('gsttpu-mock', 'tpu-mock.c',
    c_args : '-DMOCK_DIR="@0@"'.format(meson.current_build_dir()),
    dependencies : base_dep))

thread_annotations = []
if get_option('b_sanitize') == 'thread'
  thread_annotations = static_library('test-sync', 'tpu-test-sync.c',
    dependencies : check_deps, kwargs : check_options)
endif

mock_library = shared_library('gsttpu-mock', 'tpu-mock.c', 'tpu-mock-spot.c',
  c_args : '-DMOCK_DIR="@0@"'.format(meson.current_build_dir()),
  dependencies : base_dep)
subdir('twin')

# Tests link it too, to steer the copy that the runtime loads.
mock_dep = declare_dependency(link_whole : thread_annotations, link_with : [mock_library, mock_twin])

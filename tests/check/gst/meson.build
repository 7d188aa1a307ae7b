element_test_dep = declare_dependency(
  link_with : static_library('test-element', 'tpu-test-element.c', 'tpu-test-log.c',
    c_args : '-DTEST_PLUGIN="@0@"'.format(plugin.full_path()),
    dependencies : [check_deps, mock_dep], kwargs : check_options),
  dependencies : mock_dep)

subdir('camera')
subdir('convert')
subdir('infer')
subdir('meta')
subdir('overlay')
subdir('record')
subdir('shared')
subdir('track')

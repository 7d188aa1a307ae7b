leak_support = files('tpu-test-leaks.c')
test_support = static_library('test-support', 'tpu-test.c', leak_support,
  c_args : [
    '-DTEST_MODELS_DIR="@0@"'.format(meson.project_build_root() / 'tests' / 'models'),
    '-DTEST_SHARED_DIR="@0@"'.format(meson.project_source_root() / '..' / 'shared')],
  dependencies : [tpu_dep, gst_check_dep])

suites += {'name' : 'support/checks'}

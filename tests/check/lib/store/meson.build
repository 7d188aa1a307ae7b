suites += {'name' : 'lib/store/formats', 'deps' : tool_formats_dep,
  'c_args' : '-DTEST_STORED_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'stored')}

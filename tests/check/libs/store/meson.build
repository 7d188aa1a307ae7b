suites += {'name' : 'libs/store/formats', 'deps' : tool_formats_dep,
  'c_args' : '-DTEST_STORED_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'stored')}
suites += element_suite + {'name' : 'libs/store/verified',
  'deps' : [element_suite.get('deps', []), tool_formats_dep]}
scripts += {'name' : 'libs/store/commands'}

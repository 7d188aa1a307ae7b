suites += {'name' : 'libs/store/formats',
  'c_args' : '-DTEST_STORED_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'stored')}
suites += element_suite + {'name' : 'libs/store/verified'}
scripts += {'name' : 'libs/store/commands'}

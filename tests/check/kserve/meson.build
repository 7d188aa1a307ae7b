if not curl_dep.found()
  subdir_done()
endif

suites += {'name' : 'kserve/protocol', 'deps' : kserve_protocol_dep}
suites += element_suite + {
  'name' : 'kserve/element',
  'deps' : [element_suite['deps'], gio_dep],
  'c_args' : [element_suite['c_args'],
    '-DTEST_PYTHON="@0@"'.format(models_python.full_path()),
    '-DTEST_MOCK_SERVER="@0@"'.format(meson.current_source_dir() / 'mock_server.py')]}
scripts += [{'name' : 'kserve/servers'}, {'name' : 'kserve/triton'}]

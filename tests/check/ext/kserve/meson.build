if not curl_dep.found()
  subdir_done()
endif

suites += {'name' : 'ext/kserve/protocol', 'deps' : kserve_protocol_dep}
suites += {'name' : 'ext/kserve/element', 'deps' : [element_test_dep, gio_dep],
  'c_args' : ['-DTEST_PYTHON="@0@"'.format(models_python.full_path()),
    '-DTEST_MOCK_SERVER="@0@"'.format(meson.current_source_dir() / 'mock_server.py')]}
scripts += [{'name' : 'ext/kserve/servers'}, {'name' : 'ext/kserve/triton'}]

stress_deps = [element_test_dep, gst_base_dep]
stress_dep = declare_dependency(
  link_with : static_library('test-stress', 'tpu-test-camera.c', 'tpu-test-chance.c',
    'tpu-test-film.c', 'tpu-test-hiding.c', 'tpu-test-ledger.c', 'tpu-test-line.c',
    'tpu-test-server.c', 'tpu-test-spot.c', 'tpu-test-stress.c', 'tpu-test-tags.c',
    'tpu-test-viewer.c',
    dependencies : [check_deps, stress_deps], kwargs : check_options),
  dependencies : stress_deps)

codec_sources = get_option('b_sanitize') == 'thread' ? files('tpu-test-codecs.c') : []

foreach name : ['cameras', 'rate', 'streams'] + (pango_dep.found() ? ['growth', 'recorder', 'scenes'] : [])
  suites += {'name' : 'product/stress/' + name, 'deps' : stress_dep,
    'sources' : name in ['cameras', 'recorder'] ? codec_sources : []}
endforeach

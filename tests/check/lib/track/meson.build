scene_test_dep = declare_dependency(
  link_with : static_library('test-scene', 'tpu-test-scene.c',
    dependencies : check_deps, kwargs : check_options))

suites += {'name' : 'lib/track/assignment'}
foreach name : ['events', 'identity', 'tracker']
  suites += {'name' : 'lib/track/' + name, 'deps' : scene_test_dep}
endforeach

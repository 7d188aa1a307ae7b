ext_c_args = ['-DEXT_BUILD_DIR="@0@"'.format(meson.project_build_root() / 'ext')]

fixture_dep = declare_dependency(
  link_with : static_library('test-fixture', 'fixture.c',
    dependencies : [check_deps, gmodule_dep], kwargs : check_options),
  dependencies : gmodule_dep)

foreach name : ['bad-models', 'cache', 'contract', 'runs']
  suites += {'name' : 'ext/' + name, 'deps' : fixture_dep, 'c_args' : ext_c_args}
endforeach

suites += {'name' : 'ext/resize',
  'deps' : [fixture_dep, host_dep, declare_dependency(link_with : [onnx_format, tflite_format])]}
suites += {'name' : 'ext/split',
  'deps' : [fixture_dep, host_dep, declare_dependency(link_with : onnx_format)]}

subdir('edgetpu')
subdir('kserve')
subdir('litert')
subdir('onnxruntime')
subdir('openvino')

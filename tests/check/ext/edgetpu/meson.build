if not libusb_dep.found()
  subdir_done()
endif

test_models += custom_target('coral-models',
  output : 'models.stamp',
  command : [models_python, '-B', files('../../../edgetpu/coral_models.py'), '@OUTPUT@'],
  env : {'PYTHONPATH' : meson.project_source_root() / 'tests' / 'models'},
  depend_files : files('../../../edgetpu/coral_package.py', '../../../models/flatbuffer_tables.py',
    '../../../models/tflite_graph.py'),
  build_by_default : true)
test_models += [edgetpu_replay, tool]

coral_c_args = [
  '-DCORAL_MODELS_DIR="@0@"'.format(meson.current_build_dir()),
  '-DCORAL_EMULATOR="@0@"'.format(emulated_coral.full_path()),
  '-DCORAL_REPLAY="@0@"'.format(edgetpu_replay.full_path()),
  '-DCORAL_TOOL="@0@"'.format(tool.full_path())]

# This one calls the driver's own functions, and the rest go through a program or the module.
suites += {'name' : 'ext/edgetpu/package', 'c_args' : coral_c_args,
  'sources' : files('../../../edgetpu/tpu-dry-run.c', '../../../edgetpu/tpu-recording.c'),
  'deps' : [emulation_dep, declare_dependency(link_with : edgetpu_driver)]}
suites += {'name' : 'ext/edgetpu/replay', 'c_args' : coral_c_args}

coral_test_dep = declare_dependency(
  link_with : static_library('test-coral', 'tpu-test-coral.c',
    c_args : coral_c_args,
    dependencies : [check_deps, emulated_coral_dep], kwargs : check_options),
  dependencies : emulated_coral_dep)
foreach name : ['faults', 'runs', 'sticks']
  suites += {'name' : 'ext/edgetpu/' + name, 'deps' : coral_test_dep, 'c_args' : coral_c_args}
endforeach
foreach name : ['element', 'tool']
  suites += {'name' : 'ext/edgetpu/' + name, 'deps' : [coral_test_dep, element_test_dep],
    'c_args' : coral_c_args}
endforeach

test_models += custom_target('family-models',
  output : 'families.stamp',
  command : [models_python, '-B', files('../../../models/families.py'), '@OUTPUT@'],
  depend_files : files('../../../models/flatbuffer_tables.py'),
  build_by_default : true)

# The fuzz targets use the first of these too, and the suites of lib/model both.
decode_checks_dep = declare_dependency(
  link_with : static_library('test-decode-checks', 'tpu-layer-text.c', 'tpu-sound-results.c',
    dependencies : check_deps, kwargs : check_options))
fake_model_dep = declare_dependency(
  link_with : static_library('test-fake-model', 'tpu-fake-model.c',
    c_args : '-DFAMILY_MODELS_DIR="@0@"'.format(meson.current_build_dir()),
    dependencies : [check_deps, decode_checks_dep], kwargs : check_options),
  dependencies : decode_checks_dep)

foreach name : ['boxes', 'decoder', 'detectors', 'numbers', 'poses',
    'raw-maps', 'selection', 'text', 'whole-picture', 'yolo']
  suites += {'name' : 'lib/decode/' + name, 'deps' : fake_model_dep}
endforeach

# The manual's example of a family must compile and link, which any suite can show.
example_family = custom_target('example-family',
  input : ['doc_example.py', meson.project_source_root() / 'docs' / 'extending.md'],
  output : 'example-family.c',
  command : [models_python, '-B', '@INPUT@'],
  capture : true)
suites += {'name' : 'lib/decode/scan', 'sources' : example_family}

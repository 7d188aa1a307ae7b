test_models += custom_target('family-models',
  output : 'families.stamp',
  command : [models_python, '-B', files('../../../models/families.py'), '@OUTPUT@'],
  depend_files : files('../../../models/flatbuffer_tables.py'),
  build_by_default : true)

# The decoders' suites and the fuzz targets use these too.
decode_test_sources = files('../decode/tpu-layer-text.c', '../decode/tpu-sound-results.c')
fake_model_sources = files('../decode/tpu-fake-model.c') + decode_test_sources
fake_model_args = ['-DFAMILY_MODELS_DIR="@0@"'.format(meson.current_build_dir())]

suites += {'name' : 'libs/model/labels'}
foreach name : ['metadata', 'side-files']
  suites += {'name' : 'libs/model/' + name, 'sources' : fake_model_sources,
    'c_args' : fake_model_args}
endforeach

base_sources = files(
  'tpu-cache.c',
  'tpu-clock.c',
  'tpu-error.c',
  'tpu-flatbuffer.c',
  'tpu-json-reader.c',
  'tpu-json-writer.c',
  'tpu-onnx-tensors.c',
  'tpu-protobuf.c',
  'tpu-text.c',
  'tpu-tflite-graph.c',
)
lib_sources += base_sources

# Each back end links a hidden copy of what it uses, so nothing in this folder may keep state.
base_dep = declare_dependency(
  link_with : static_library('tpu-base', base_sources,
    dependencies : [glib_dep, json_dep, m_dep],
    gnu_symbol_visibility : 'hidden'),
  include_directories : lib_inc,
  dependencies : [glib_dep, m_dep])

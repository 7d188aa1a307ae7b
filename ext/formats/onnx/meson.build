# What reads the file needs no library, and is fuzzed on memory.
onnx_format = static_library('onnx-format',
  'tpu-onnx-file.c',
  'tpu-onnx-graph.c',
  'tpu-onnx-operators.c',
  'tpu-onnx-prune.c',
  'tpu-onnx-resize.c',
  'tpu-onnx-shapes.c',
  'tpu-onnx-traits.c',
  'tpu-onnx-write.c',
  link_with : graph_format,
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden',
  build_by_default : false)

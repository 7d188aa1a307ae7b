# What reads the file needs no library, and is fuzzed on memory.
onnx_format = static_library('onnx-format',
  'tpu-onnx-file.c',
  'tpu-onnx-prune.c',
  'tpu-onnx-shapes.c',
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden',
  build_by_default : false)

# The file format, for the back ends litert and edgetpu.
tflite_format = static_library('tflite-format',
  'tpu-tflite-bindable.c',
  'tpu-tflite-check.c',
  'tpu-tflite-file.c',
  'tpu-tflite-operator.c',
  'tpu-tflite-prune.c',
  'tpu-tflite-rewrite.c',
  'tpu-tflite-tensor.c',
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden',
  build_by_default : false)

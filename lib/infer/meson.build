lib_sources += files(
  'tpu-frame.c',
  'tpu-names.c',
  'tpu-model-file.c',
  'tpu-vision-model.c',
  'tpu-frame-request.c',
)

lib_sources += files(
  'tpu-frame-plan.c',
  'tpu-names.c',
  'tpu-model-file.c',
  'tpu-rate.c',
  'tpu-vision-model.c',
)

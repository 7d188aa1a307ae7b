lib_sources += files(
  'tpu-engine.c',
  'tpu-frame-plan.c',
  'tpu-names.c',
  'tpu-model-file.c',
  'tpu-rate.c',
  'tpu-test-picture.c',
  'tpu-variants.c',
  'tpu-verdicts.c',
  'tpu-vision-model.c',
  'tpu-vision-run.c',
  'tpu-sizes.c',
  'tpu-cut-check.c',
)

lib_sources += files(
  'tpu-assignment.c',
  'tpu-association.c',
  'tpu-counter.c',
  'tpu-ground.c',
  'tpu-detection.c',
  'tpu-kalman.c',
  'tpu-looks.c',
  'tpu-path.c',
  'tpu-speedometer.c',
  'tpu-stillness.c',
  'tpu-track.c',
  'tpu-tracker.c',
)

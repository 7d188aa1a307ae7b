lib_sources += files(
  'tpu-assignment.c',
  'tpu-association.c',
  'tpu-counter.c',
  'tpu-kalman.c',
  'tpu-track.c',
  'tpu-tracker.c',
)

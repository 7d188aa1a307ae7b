lib_sources += files(
  'tpu-assignment.c',
  'tpu-association.c',
  'tpu-class-filter.c',
  'tpu-counter.c',
  'tpu-kalman.c',
  'tpu-timeline.c',
  'tpu-track.c',
  'tpu-tracker.c',
)

lib_sources += files(
  'tpu-box-index.c',
  'tpu-class-filter.c',
  'tpu-json.c',
  'tpu-results.c',
  'tpu-timeline.c',
  'tpu-transform.c',
  'tpu-zones-parse.c',
  'tpu-zones.c',
)

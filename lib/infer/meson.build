lib_sources += files(
  'tpu-failover.c',
  'tpu-frame.c',
  'tpu-names.c',
  'tpu-network-file.c',
  'tpu-network.c',
  'tpu-normalisation.c',
  'tpu-pacing.c',
  'tpu-preparer.c',
  'tpu-stats.c',
  'tpu-stream.c',
  'tpu-task.c',
  'tpu-trace.c',
)

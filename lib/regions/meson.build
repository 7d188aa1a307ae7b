lib_sources += files(
  'tpu-alignment.c',
  'tpu-chooser.c',
  'tpu-clusters.c',
  'tpu-combiner.c',
  'tpu-findings.c',
  'tpu-motion.c',
  'tpu-region-settings.c',
  'tpu-seams.c',
  'tpu-stitcher.c',
  'tpu-targets.c',
  'tpu-view.c',
)

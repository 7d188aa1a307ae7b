tool_sources = files(
  'gst-tpu.c',
  'tpu-account.c',
  'tpu-bench-measure.c',
  'tpu-bench-report.c',
  'tpu-bench.c',
  'tpu-command-line.c',
  'tpu-devices.c',
  'tpu-inspect-json.c',
  'tpu-inspect-text.c',
  'tpu-inspect.c',
  'tpu-model-options.c',
  'tpu-password.c',
  'tpu-player-copy.c',
  'tpu-player-elements.c',
  'tpu-player-source.c',
  'tpu-player.c',
  'tpu-progress.c',
  'tpu-run-media.c',
  'tpu-run-tensors.c',
  'tpu-run.c',
  'tpu-self-test.c',
  'tpu-trust-keygen.c',
  'tpu-trust-seal.c',
  'tpu-trust-sign.c',
  'tpu-trust-verify.c',
)

tool = executable('gst-tpu', tool_sources,
  c_args : '-DTPU_LIBDIR="@0@"'.format(get_option('libdir')),
  dependencies : [tpu_dep, json_dep, dependency('gstreamer-tag-1.0')],
  install : true,
  install_rpath : '$ORIGIN' / '..' / get_option('libdir'))

install_man('gst-tpu.1')
install_data('gst-tpu.bash',
  rename : 'gst-tpu',
  install_dir : get_option('datadir') / 'bash-completion' / 'completions')

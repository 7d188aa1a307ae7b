tool = executable('gst-tpu', 'gst-tpu.c', 'tpu-devices.c', 'tpu-inspect.c', 'tpu-self-test.c',
  'tpu-trust-keygen.c', 'tpu-trust-seal.c', 'tpu-trust-sign.c', 'tpu-trust-terminal.c',
  'tpu-trust-verify.c',
  dependencies : [tpu_dep, json_dep],
  install : true,
  install_rpath : '$ORIGIN' / '..' / get_option('libdir'))

backend_modules += shared_module('gsttpu-litert',
  'tpu-litert-api.c',
  'tpu-litert-backend.c',
  'tpu-litert-cache.c',
  'tpu-litert-compile.c',
  'tpu-litert-package.c',
  'tpu-litert-profile.c',
  'tpu-litert-sink.c',
  c_args : backend_c_args,
  link_with : tflite_format,
  dependencies : backend_dep,
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

if bundle
  configure_file(input : bundled_library, output : library, copy : true,
    install_dir : backend_install_dir)
endif

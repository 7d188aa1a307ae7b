backend_modules += shared_module('gsttpu-litert',
  'tpu-litert-api.c',
  'tpu-litert-backend.c',
  'tpu-litert-cache.c',
  'tpu-litert-chain.c',
  'tpu-litert-compile.c',
  'tpu-litert-delegate.c',
  'tpu-litert-device.c',
  'tpu-litert-package.c',
  'tpu-litert-profile.c',
  'tpu-litert-share.c',
  'tpu-litert-sink.c',
  'tpu-litert-vulkan.c',
  c_args : backend_c_args,
  link_with : tflite_format,
  dependencies : backend_dep,
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

if bundle
  configure_file(input : bundled_library, output : library, copy : true,
    install_dir : backend_install_dir)

  gpu_library = 'libLiteRtWebGpuAccelerator.so'
  if fs.is_file(fs.parent(bundled_library) / gpu_library)
    configure_file(input : fs.parent(bundled_library) / gpu_library, output : gpu_library,
      copy : true, install_dir : backend_install_dir)
    bundled_libraries += meson.current_build_dir() / gpu_library
  endif
endif

backend_modules += shared_module('gsttpu-onnxruntime',
  'tpu-ort-api.c',
  'tpu-ort-backend.c',
  'tpu-ort-catalogue.c',
  'tpu-ort-layers.c',
  'tpu-ort-plugins.c',
  'tpu-ort-profile.c',
  'tpu-ort-provider.c',
  'tpu-ort-session.c',
  'tpu-ort-tensorrt.c',
  c_args : backend_c_args,
  link_with : onnx_format,
  dependencies : [backend_dep, json_dep],
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

if bundle
  configure_file(input : bundled_library, output : library, copy : true,
    install_dir : backend_install_dir)
endif

# What reads the file needs no library, and is fuzzed on memory.
onnx_format = static_library('onnx-format',
  'tpu-onnx-file.c',
  'tpu-onnx-prune.c',
  'tpu-protobuf.c',
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden')

backend_modules += shared_module('gsttpu-onnxruntime',
  'tpu-ort-api.c',
  'tpu-ort-backend.c',
  'tpu-ort-layers.c',
  'tpu-ort-profile.c',
  'tpu-ort-provider.c',
  'tpu-ort-session.c',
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

backend_modules += shared_module('gsttpu-openvino',
  'tpu-ov-api.c',
  'tpu-ov-backend.c',
  'tpu-ov-devices.c',
  'tpu-ov-layers.c',
  'tpu-ov-offer.c',
  'tpu-ov-program.c',
  'tpu-ov-source.c',
  c_args : backend_c_args,
  link_with : [ir_format, onnx_format, tflite_format],
  dependencies : backend_dep,
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

# The library finds its readers and its devices' plug-ins beside itself, so its folder goes whole.
if bundle
  install_subdir(fs.parent(bundled_library), install_dir : backend_install_dir)
endif

libusb_dep = dependency('libusb-1.0', version : '>= 1.0.21', required : get_option('edgetpu'))
if not libusb_dep.found()
  subdir_done()
endif

edgetpu_inc = [lib_inc, include_directories('.', '..')]
edgetpu_c_args = ['-DG_LOG_DOMAIN="tpu-edgetpu"']

# Apart from the module, so that the replay of recordings runs the same objects.
edgetpu_driver = static_library('edgetpu-driver',
  'tpu-coral-binding.c',
  'tpu-coral-chip.c',
  'tpu-coral-firmware.c',
  'tpu-coral-layer.c',
  'tpu-coral-operator.c',
  'tpu-coral-package.c',
  'tpu-coral-pipes.c',
  'tpu-coral-ports.c',
  'tpu-coral-program.c',
  'tpu-coral-relayout.c',
  'tpu-coral-stick.c',
  'tpu-coral-usb.c',
  c_args : edgetpu_c_args,
  link_with : tflite_format,
  dependencies : [host_dep, libusb_dep.partial_dependency(compile_args : true)],
  gnu_symbol_visibility : 'hidden')

backend_modules += shared_module('gsttpu-edgetpu',
  'tpu-coral-backend.c',
  c_args : edgetpu_c_args,
  link_with : edgetpu_driver,
  dependencies : [backend_dep, libusb_dep],
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

install_data('60-gst-tpu-edgetpu.rules', install_dir : 'lib' / 'udev' / 'rules.d')

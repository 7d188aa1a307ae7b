if get_option('onnxruntime').allowed()
  fuzz_targets += {'name' : 'backends/model-files',
    'sources' : files('../../../ext/tpu-cache-entry.c'),
    'deps' : [host_dep, dl_dep, declare_dependency(link_with : [ir_format, onnx_format, tflite_format])]}
  fuzz_targets += {'name' : 'backends/graph-resize',
    'deps' : [fuzz_mutator_dep, declare_dependency(link_with : tflite_format)]}
endif
if libusb_dep.found()
  fuzz_targets += {'name' : 'backends/edgetpu-package',
    'sources' : files('../../edgetpu/tpu-dry-run.c'),
    'deps' : [emulation_dep, declare_dependency(link_with : edgetpu_driver)]}
endif
if curl_dep.found()
  fuzz_targets += {'name' : 'backends/server-replies', 'deps' : kserve_protocol_dep}
endif

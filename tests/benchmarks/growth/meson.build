executable('bench-graph', 'graph.c', link_with : [onnx_format, tflite_format], dependencies : host_dep)
if site_found
  executable('bench-store', 'store.c', dependencies : site_dep)
endif
benchmark('growth', find_program('/usr/bin/python3', 'python3'), args : files('growth.py'))

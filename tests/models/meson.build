test_models = []

test_models += custom_target('test-models',
  output : 'models.stamp',
  command : [models_python, '-B', files('generate.py'), '@OUTPUT@'],
  depend_files : files('backend_onnx_models.py', 'backend_tflite_models.py', 'cut_models.py',
    'element_models.py', 'flatbuffer_tables.py', 'onnx_graph.py', 'size_models.py', 'tool_models.py', 'tflite_graph.py'),
  build_by_default : true)

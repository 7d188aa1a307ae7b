foreach name : ['decoder', 'detectors', 'whole-picture', 'yolo']
  suites += {'name' : 'libs/decode/' + name, 'sources' : fake_model_sources,
    'c_args' : fake_model_args}
endforeach
suites += {'name' : 'libs/decode/scan'}

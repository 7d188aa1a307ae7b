foreach name : ['decoders', 'metadata', 'side-files']
  fuzz_targets += {'name' : 'models/' + name, 'deps' : archive_dep,
    'sources' : files('tpu-fuzz-model.c') + decode_test_sources}
endforeach

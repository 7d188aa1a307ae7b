fuzz_model_dep = declare_dependency(link_with : static_library('fuzz-model', 'tpu-fuzz-model.c',
  include_directories : check_inc,
  dependencies : [tpu_dep, json_dep, archive_dep]))

foreach name : ['decoders', 'metadata', 'side-files']
  fuzz_targets += {'name' : 'models/' + name,
    'deps' : [archive_dep, fuzz_model_dep, decode_checks_dep]}
endforeach
fuzz_targets += {'name' : 'models/graphs', 'deps' : fuzz_mutator_dep}

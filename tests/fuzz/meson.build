# Each is a suite that replays its seeds and findings/NAME/, or with -Dfuzzers=true a libFuzzer program.
fuzz_support = static_library('fuzz-support', 'tpu-fuzz.c', leak_support,
  get_option('fuzzers') ? [] : 'replay.c',
  dependencies : gst_dep)

fuzz_mutator_dep = declare_dependency(sources : 'tpu-fuzz-mutator.c', link_with : onnx_format,
  dependencies : host_dep)

foreach area : ['backends', 'command', 'models', 'video']
  # Each entry is a dictionary: 'name' (the file, without .c), and optionally 'sources', 'deps' and
  # 'c_args'.
  fuzz_targets = []
  subdir(area)
  seeds = custom_target('seeds-' + area,
    output : area + '.stamp',
    command : [models_python, '-B', files('write_seeds.py', area / 'seeds.py'), '@OUTPUT@'],
    depends : test_models)

  foreach target : fuzz_targets
    name = fs.name(target['name'])
    program = executable('fuzz-' + name, target['name'] + '.c', target.get('sources', []),
      c_args : target.get('c_args', []),
      link_args : get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
      link_whole : fuzz_support,
      link_depends : seeds,
      dependencies : [tpu_dep, json_dep, target.get('deps', [])])
    if not get_option('fuzzers')
      test('fuzz_' + name.underscorify(), program,
        args : [meson.current_build_dir() / 'seeds' / name,
          meson.current_source_dir() / 'findings' / name],
        env : test_env, timeout : 600)
    endif
  endforeach
endforeach

# OpenVINO's own format. What reads the file needs no library, and is fuzzed on memory.
ir_format = static_library('ir-format',
  'tpu-ir-file.c',
  dependencies : host_dep,
  gnu_symbol_visibility : 'hidden',
  build_by_default : false)

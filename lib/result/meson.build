lib_sources += files('tpu-json.c', 'tpu-results.c', 'tpu-zones-parse.c', 'tpu-zones.c')

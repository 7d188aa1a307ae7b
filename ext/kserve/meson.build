# From 7.87 on, a transfer can be dropped without waiting for the name server.
curl_dep = dependency('libcurl', version : '>= 7.87', required : get_option('kserve'))
if not curl_dep.found()
  subdir_done()
endif

# What reads an address or a server's words touches no network, and is tested on memory.
kserve_protocol = static_library('kserve-protocol',
  'tpu-kserve-address.c',
  'tpu-kserve-json.c',
  'tpu-kserve-metadata.c',
  'tpu-kserve-reply.c',
  'tpu-kserve-request.c',
  dependencies : [host_dep, json_dep],
  gnu_symbol_visibility : 'hidden')
kserve_protocol_dep = declare_dependency(
  link_with : kserve_protocol,
  include_directories : include_directories('.'),
  dependencies : [host_dep, json_dep])

backend_modules += shared_module('gsttpu-kserve',
  'tpu-kserve-backend.c',
  'tpu-kserve-http.c',
  'tpu-kserve-options.c',
  'tpu-kserve-question.c',
  'tpu-kserve-service.c',
  c_args : '-DG_LOG_DOMAIN="tpu-kserve"',
  dependencies : [kserve_protocol_dep, curl_dep],
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : backend_install_dir)

lib_inc = include_directories('.')
lib_deps = [glib_dep, gmodule_dep, gio_dep, json_dep, archive_dep, yaml_dep, gst_dep,
  gst_video_dep, m_dep, dl_dep, threads_dep]
lib_c_args = ['-DG_LOG_DOMAIN="tpu-runtime"', '-DTPU_BACKEND_SUBDIR="@0@"'.format(backend_subdir)]

# Each folder adds its sources, and the static libraries of files that need flags of their own.
lib_sources = []
lib_parts = []
subdir('runtime')
subdir('store')
subdir('result')
subdir('convert')
subdir('model')
subdir('decode')
subdir('track')
subdir('regions')
subdir('infer')
subdir('feed')
subdir('gst/tpu')
subdir('draw')
subdir('mqtt')

# One copy of the schedulers and model pools for the process: never unloaded, never linked twice.
symbol_map = meson.current_source_dir() / 'symbols.map'
tpu_lib = shared_library('gstreamer-tpu-' + api_version, lib_sources,
  c_args : lib_c_args,
  include_directories : lib_inc,
  dependencies : lib_deps,
  link_whole : lib_parts,
  link_args : ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + symbol_map],
  link_depends : symbol_map,
  version : '0.1.0',
  install : true)

tpu_dep = declare_dependency(link_with : tpu_lib, include_directories : lib_inc,
  dependencies : [glib_dep, gio_dep, gst_dep, gst_video_dep, m_dep])

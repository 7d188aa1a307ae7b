lib_inc = include_directories('.')
lib_deps = [glib_dep, gmodule_dep, gio_dep, json_dep, archive_dep, yaml_dep, gst_dep,
  gst_video_dep, m_dep, dl_dep, threads_dep]
lib_c_args = ['-DG_LOG_DOMAIN="tpu-runtime"', '-DTPU_BACKEND_SUBDIR="@0@"'.format(backend_subdir)]

# Each folder adds its sources, and the static libraries of files that need flags of their own.
lib_sources = []
lib_parts = []
subdir('base')
subdir('runtime')
subdir('store')
subdir('result')
subdir('convert')
subdir('model')
subdir('decode')
subdir('track')
subdir('regions')
subdir('infer')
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

import('pkgconfig').generate(tpu_lib,
  name : 'gstreamer-tpu-' + api_version,
  description : 'Reads and changes the results that the tpuinfer element attaches to buffers',
  requires : 'gstreamer-1.0',
  subdirs : 'gstreamer-' + api_version)

# The scanner runs a program that links the library.
introspection = get_option('introspection').disable_auto_if(
  meson.is_cross_build() or get_option('b_sanitize') != 'none')
gir_dep = dependency('gobject-introspection-1.0', required : introspection)
# A meta's type cannot be registered before gst_init(), which here needs no plugins.
gir_init = 'extern void gst_init (gint *, gchar **); ' + \
  'g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init (NULL, NULL);'
typelib = []
if gir_dep.found() and find_program('g-ir-scanner', required : introspection).found()
  typelib = import('gnome').generate_gir(tpu_lib,
    sources : public_headers,
    namespace : 'GstTpu',
    nsversion : api_version,
    # The boxed types of the two metas have the second prefix, since their C names are taken.
    identifier_prefix : ['GstTpu', 'Tpu'],
    symbol_prefix : ['gst_tpu', 'gst'],
    header : 'gst/tpu/tpu.h',
    includes : 'Gst-1.0',
    export_packages : 'gstreamer-tpu-' + api_version,
    extra_args : ['--quiet', '--add-init-section=' + gir_init],
    dependencies : gst_dep,
    fatal_warnings : get_option('werror'),
    install : true)
endif

install_data('result/results-1.schema.json', install_dir : get_option('datadir') / 'gst-tpu')

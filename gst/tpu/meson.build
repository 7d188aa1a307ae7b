plugin_sources = files(
  'gsttpuallocation.c',
  'gsttpuconvert.c',
  'gsttpudeviceprovider.c',
  'gsttpuelements.c',
  'gsttpuinfer.c',
  'gsttpuinferload.c',
  'gsttpuinferpads.c',
  'gsttpujsonpad.c',
  'gsttpumetamqtt.c',
  'gsttpumetaorigin.c',
  'gsttpumetawriter.c',
  'gsttpuorientation.c',
  'gsttpuplugin.c',
  'gsttpupools.c',
  'gsttpusinkpad.c',
  'gsttpuscaler.c',
  'gsttputrack.c',
)
plugin_c_args = []
if pango_dep.found()
  plugin_sources += [files('gsttpuoverlay.c'), draw_sources]
  plugin_c_args += '-DHAVE_OVERLAY'
endif

plugin = shared_module('gsttpu', plugin_sources,
  c_args : plugin_c_args,
  dependencies : [tpu_dep, gst_base_dep, pango_dep, mqtt_dep],
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : get_option('libdir') / 'gstreamer-1.0',
  install_rpath : '$ORIGIN/..')

# For `meson devenv`.
devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(devenv)

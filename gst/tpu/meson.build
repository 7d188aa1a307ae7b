plugin_sources = files(
  'convert/gsttpuconvert.c',
  'convert/gsttpunormalisation.c',
  'convert/gsttpupreparer.c',
  'gsttpudeviceprovider.c',
  'gsttpuplugin.c',
  'infer/gsttpucollector.c',
  'infer/gsttpuentry.c',
  'infer/gsttpufifo.c',
  'infer/gsttpufilters.c',
  'infer/gsttpuframerequest.c',
  'infer/gsttpuinfer.c',
  'infer/gsttpuinferdebug.c',
  'infer/gsttpuinferpads.c',
  'infer/gsttpuintake.c',
  'infer/gsttpulatency.c',
  'infer/gsttpuloan.c',
  'infer/gsttpupacing.c',
  'infer/gsttpupools.c',
  'infer/gsttpurepeats.c',
  'infer/gsttpustats.c',
  'infer/gsttpustream.c',
  'infer/gsttputrace.c',
  'meta/gsttpujsonpad.c',
  'meta/gsttpumetamqtt.c',
  'meta/gsttpumetawriter.c',
  'meta/gsttpusourcekind.c',
  'shared/gsttpuallocation.c',
  'shared/gsttpuclasscheck.c',
  'shared/gsttpuframe.c',
  'shared/gsttpuloader.c',
  'shared/gsttpumessages.c',
  'shared/gsttpumodelproperties.c',
  'shared/gsttpuorientation.c',
  'shared/gsttpupackets.c',
  'shared/gsttpupaddebug.c',
  'shared/gsttpuplacement.c',
  'shared/gsttpuproperties.c',
  'shared/gsttpusinkpad.c',
  'shared/gsttputemplates.c',
  'track/gsttputrack.c',
)
plugin_c_args = []
if pango_dep.found()
  plugin_sources += [files('overlay/gsttpuoverlay.c'), draw_sources]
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

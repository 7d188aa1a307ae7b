lib_sources += files(
  'gsttpuareas.c',
  'gsttpuattach.c',
  'gsttpucounts.c',
  'gsttpudecoding.c',
  'gsttpueditor.c',
  'gsttpueditorattributes.c',
  'gsttpueditorchecks.c',
  'gsttpueditprobe.c',
  'gsttpuframeless.c',
  'gsttpugeometry.c',
  'gsttpulog.c',
  'gsttpumatcher.c',
  'gsttpumeta.c',
  'gsttpumetaaccess.c',
  'gsttpumetaapi.c',
  'gsttpumetacopy.c',
  'gsttpuplanmeta.c',
  'gsttpuregionledger.c',
  'gsttpuregionsview.c',
  'gsttputensorgroup.c',
  'gsttputensormeta.c',
  'gsttputensorview.c',
  'gsttpuupstream.c',
  'gsttpuvideo.c',
  'gsttpuvideocanvas.c',
  'gsttpuvideodmabuf.c',
  'gsttpuvideomap.c',
  'gsttpuvideopacked.c',
  'gsttpuvideorecycler.c',
  'gsttpuview.c',
)

analytics_dep = dependency('gstreamer-analytics-1.0', required : get_option('analytics'))
if analytics_dep.found()
  lib_sources += files('gsttpuanalyticsmasks.c', 'gsttpuanalyticsread.c', 'gsttpuanalyticswrite.c')
  lib_deps += analytics_dep
  lib_c_args += ['-DHAVE_ANALYTICS', '-DGST_USE_UNSTABLE_API']
endif

public_headers = files('tpu.h', 'gsttpumeta.h', 'gsttputensormeta.h', 'gsttpueditor.h',
  'gsttpuareas.h', 'gsttpudecoding.h')
install_headers(public_headers, subdir : 'gstreamer-' + api_version / 'gst' / 'tpu')
install_headers('module/decoder.h', subdir : 'gstreamer-' + api_version / 'gst' / 'tpu' / 'module')

lib_deps += dependency('gstreamer-allocators-1.0')

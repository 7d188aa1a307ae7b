lib_sources += files(
  'gsttpuframe.c',
  'gsttpugeometrymeta.c',
  'gsttpulog.c',
  'gsttpumeta.c',
  'gsttpuplanmeta.c',
  'gsttpuregionledger.c',
  'gsttpuregionsview.c',
  'gsttputensormeta.c',
  'gsttpuvideo.c',
  'gsttpuview.c',
)

install_headers('tpu.h', 'gsttpumeta.h', 'gsttputensormeta.h',
  subdir : 'gstreamer-' + api_version / 'gst' / 'tpu')

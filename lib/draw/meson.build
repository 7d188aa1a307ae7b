pango_dep = dependency('pangocairo', required : get_option('overlay'))

lib_sources += files('tpu-canvas.c', 'tpu-obscure.c')

# Linked into the plugin alone, so that only tpuoverlay costs Pango.
draw_sources = files(
  'tpu-arranger.c',
  'tpu-baseline.c',
  'tpu-color-map.c',
  'tpu-hider.c',
  'tpu-lettering.c',
  'tpu-memory.c',
  'tpu-painter.c',
  'tpu-places.c',
  'tpu-screens.c',
  'tpu-shapes.c',
  'tpu-sheet.c',
  'tpu-trails.c',
  'tpu-watch.c',
)

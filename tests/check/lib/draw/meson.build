suites += {'name' : 'lib/draw/arranger', 'sources' : files('../../../../lib/draw/tpu-arranger.c')}
if pango_dep.found()
  suites += {'name' : 'lib/draw/lettering', 'deps' : pango_dep,
    'sources' : files('../../../../lib/draw/tpu-lettering.c')}
endif
suites += {'name' : 'lib/draw/canvas', 'deps' : frame_test_dep,
  'sources' : files('../../../../lib/draw/tpu-shapes.c')}

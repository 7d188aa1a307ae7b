if pango_dep.found()
  suites += {'name' : 'lib/draw/lettering', 'deps' : pango_dep,
    'sources' : files('../../../../lib/draw/tpu-lettering.c')}
endif

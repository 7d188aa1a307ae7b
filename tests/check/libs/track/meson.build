foreach name : ['assignment', 'zones']
  suites += {'name' : 'libs/track/' + name}
endforeach
foreach name : ['events', 'tracker']
  suites += {'name' : 'libs/track/' + name, 'sources' : files('tpu-test-scene.c')}
endforeach
suites += element_suite + {'name' : 'libs/track/element'}
if pango_dep.found()
  suites += element_suite + {'name' : 'libs/track/drawing'}
  suites += {'name' : 'libs/track/lettering', 'deps' : pango_dep,
    'sources' : files('../../../../lib/draw/tpu-lettering.c')}
endif
scripts += {'name' : 'libs/track/example'}

foreach name : ['assignment', 'zones']
  suites += {'name' : 'libs/track/' + name}
endforeach
foreach name : ['events', 'tracker']
  suites += {'name' : 'libs/track/' + name, 'sources' : files('tpu-test-scene.c')}
endforeach
suites += element_suite + {'name' : 'libs/track/element'}

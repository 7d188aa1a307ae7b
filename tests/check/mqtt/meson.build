suites += {'name' : 'mqtt/target', 'sources' : files('../../../lib/mqtt/tpu-mqtt-target.c')}

if mosquitto_dep.found()
  foreach name : ['access', 'delivery']
    suites += element_suite + {'name' : 'mqtt/' + name,
      'sources' : [element_suite['sources'], files('tpu-test-broker.c')],
      'deps' : [element_suite['deps'], mosquitto_dep]}
  endforeach
endif

foreach name : ['element', 'log']
  suites += {'name' : 'gst/meta/' + name, 'deps' : element_test_dep}
endforeach

if mosquitto_dep.found()
  broker_dep = declare_dependency(
    link_with : static_library('test-broker', 'tpu-test-broker.c',
      dependencies : [check_deps, element_test_dep, mosquitto_dep], kwargs : check_options),
    dependencies : [element_test_dep, mosquitto_dep])
  foreach name : ['mqtt-access', 'mqtt-delivery']
    suites += {'name' : 'gst/meta/' + name, 'deps' : broker_dep}
  endforeach
  foreach part : ['Assistant', 'Cameras', 'Topics']
    scripts += {'name' : 'gst/meta/consumers', 'part' : part}
  endforeach
endif

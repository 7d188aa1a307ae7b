mosquitto_dep = dependency('libmosquitto', version : '>= 2.0', required : get_option('mqtt'))

# Linked into the plugin alone, so that applications of the library do not load OpenSSL.
mqtt_dep = declare_dependency(
  sources : files(
    'tpu-mqtt-board.c',
    'tpu-mqtt-camera.c',
    'tpu-mqtt-discovery.c',
    'tpu-mqtt-outbox.c',
    'tpu-mqtt-publisher.c',
    mosquitto_dep.found() ? 'tpu-mqtt-session.c' : 'tpu-mqtt-no-session.c',
    'tpu-mqtt-tally.c',
    'tpu-mqtt-target.c',
  ),
  dependencies : [json_dep, mosquitto_dep, threads_dep])

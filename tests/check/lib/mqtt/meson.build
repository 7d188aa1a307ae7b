suites += {'name' : 'lib/mqtt/target', 'sources' : files('../../../../lib/mqtt/tpu-mqtt-target.c')}

counter = files('../../check/support/tpu-test-allocations.c')
counter_inc = include_directories('../../check/support')

benchmark('overhead', executable('bench-overhead', 'overhead.c', counter,
  include_directories : [counter_inc, include_directories('../../../ext')],
  dependencies : [tpu_dep, gmodule_dep, json_dep]))

executable('bench-pipeline', 'pipeline.c', counter,
  include_directories : counter_inc,
  dependencies : gst_dep)
shared_module('bench-same-runtime', 'same-runtime.c', dependencies : dl_dep)
benchmark('pipelines', models_python, args : files('pipelines.py'))
benchmark('speed', models_python, args : files('speed.py'))

scheduling = files('../scheduling.py')
benchmark('priority', models_python, args : [scheduling, 'priority'])
benchmark('throughput', models_python, args : [scheduling, 'throughput'])
benchmark('overload', models_python, args : [scheduling, 'overload'], suite : 'manual')

if site_found
  # It makes its film with the peers' OpenCV.
  benchmark('site', find_program('env'), args : ['.deps/peers/bin/python', files('site_cameras.py')])
endif

if curl_dep.found()
  executable('bench-kserve-client', 'client.c', dependencies : tpu_dep)
  benchmark('kserve', find_program('python3'), args : ['-B', files('kserve.py')])
endif

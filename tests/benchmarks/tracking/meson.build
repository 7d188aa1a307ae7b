executable('bench-tracking', 'replay.c', dependencies : tpu_dep)
benchmark('tracking', find_program('run'))

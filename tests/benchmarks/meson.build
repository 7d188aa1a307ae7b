# Debian's libyuv-dev has no pkg-config file.
libyuv_dep = dependency('libyuv', required : false)
if not libyuv_dep.found()
  libyuv_dep = cc.find_library('yuv', has_headers : 'libyuv.h', required : false)
endif

# At -O3, so that the loops that ours is measured against are vectorised.
executable('bench-convert', 'convert.c', 'convert-floor.c',
  libyuv_dep.found() ? 'convert-libyuv.c' : [],
  c_args : [libyuv_dep.found() ? '-DHAVE_LIBYUV' : [], have_avx2 ? '-DHAVE_AVX2' : []],
  dependencies : [tpu_dep, json_dep, libyuv_dep],
  override_options : ['optimization=3'])

executable('bench-bare-loop', 'bare-loop.c', dependencies : [tpu_dep, gmodule_dep])
executable('bench-streams', 'streams.c', dependencies : [tpu_dep, json_dep])

if libusb_dep.found()
  executable('bench-edgetpu', 'edgetpu.c', link_with : edgetpu_driver,
    dependencies : emulated_coral_dep)
endif

subdir('kserve')
subdir('pipelines')
subdir('regions')
subdir('tracking')

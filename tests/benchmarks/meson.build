# Debian's libyuv-dev has no pkg-config file.
libyuv_dep = dependency('libyuv', required : false)
if not libyuv_dep.found()
  libyuv_dep = cc.find_library('yuv', has_headers : 'libyuv.h', required : false)
endif

convert_sources = ['convert.c', 'convert-floor.c', 'convert-gstreamer.c', 'convert-task.c']
convert_args = []
convert_deps = [tpu_dep, json_dep]
if libyuv_dep.found()
  convert_sources += 'convert-libyuv.c'
  convert_args += '-DHAVE_LIBYUV'
  convert_deps += libyuv_dep
endif

# Debian keeps OpenCV's pkg-config file in a package that brings all of its modules.
opencv_headers = '/usr/include/opencv4'
opencv_dep = dependency('opencv4', method : 'pkg-config', include_type : 'system', required : false)
if not opencv_dep.found() and fs.exists(opencv_headers / 'opencv2/imgproc.hpp')
  opencv_dep = declare_dependency(compile_args : ['-isystem', opencv_headers],
    link_args : ['-lopencv_imgproc', '-lopencv_core'])
endif
if opencv_dep.found() and not meson.is_cross_build()
  if add_languages('cpp', native : false, required : false)
    convert_sources += 'convert-opencv.cc'
    convert_args += '-DHAVE_OPENCV'
    convert_deps += opencv_dep
    benchmark('warp', executable('bench-warp', 'warp.cc',
      dependencies : [tpu_dep, json_dep, opencv_dep]))
    benchmark('draw', executable('bench-draw', 'draw.cc',
      '../../lib/draw/tpu-baseline.c', '../../lib/draw/tpu-shapes.c',
      dependencies : [tpu_dep, json_dep, opencv_dep]))
  endif
endif

# At -O3, so that the loops that ours are measured against are vectorised.
benchmark('convert', executable('bench-convert', convert_sources,
  c_args : convert_args,
  dependencies : convert_deps,
  override_options : ['optimization=3']))
benchmark('decode', executable('bench-decode', 'decode.c',
  dependencies : [tpu_dep, json_dep],
  override_options : ['optimization=3']))
benchmark('turns', executable('bench-turns', 'turns.c', dependencies : [tpu_dep, json_dep]))
benchmark('tensors', find_program('env'),
  args : [meson.project_source_root() / '.deps/peers/bin/python', files('tensors.py')])
benchmark('pictures', find_program('/usr/bin/python3', 'python3'), args : files('pictures.py'))
benchmark('filters', find_program('python3'), args : files('filters.py'), suite : 'manual')
benchmark('record', find_program('/usr/bin/python3', 'python3'), args : ['-B', files('record.py')])

foreach name : ['features', 'latency']
  benchmark(name, find_program('/usr/bin/python3', 'python3'), args : files(name + '.py'))
endforeach

executable('bench-features', 'features.c', dependencies : [tpu_dep, json_dep])
executable('bench-bare-loop', 'bare-loop.c', dependencies : [tpu_dep, gmodule_dep])
executable('bench-streams', 'streams.c', dependencies : [tpu_dep, json_dep])

if libusb_dep.found()
  bench_edgetpu = executable('bench-edgetpu', 'edgetpu.c', link_with : edgetpu_driver,
    dependencies : emulated_coral_dep)
  benchmark('edgetpu', bench_edgetpu, suite : 'manual')
endif

subdir('growth')
subdir('kserve')
subdir('pipelines')
subdir('regions')
subdir('tracking')

gst_check_dep = dependency('gstreamer-check-1.0', required : get_option('tests'))

# The distribution's Python has its packages even where another one comes first in PATH.
models_python = disabler()
foreach name : gst_check_dep.found() ? ['/usr/bin/python3', 'python3'] : []
  python = find_program(name, required : false)
  if python.found() and run_command(python, '-c', 'import flatbuffers, numpy, onnx',
      check : false).returncode() == 0
    models_python = python
    break
  endif
endforeach

build_tests = get_option('tests').require(models_python.found(),
  error_message : 'the test models need a Python with onnx, flatbuffers and numpy').allowed()
if libusb_dep.found()
  subdir('edgetpu')
endif
if build_tests
  subdir('models')
  subdir('check')
  subdir('fuzz')
endif
if not get_option('benchmarks').disabled()
  subdir('benchmarks')
endif

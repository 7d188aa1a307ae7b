suites += {'name' : 'ext/onnxruntime/backend', 'deps' : fixture_dep, 'c_args' : ext_c_args}

ort_slots_dep = declare_dependency(
  include_directories : include_directories('../../../../ext/onnxruntime'))

fake_ort = shared_module('fake-onnxruntime', 'fake-onnxruntime.c',
  c_args : ext_c_args,
  dependencies : [ort_slots_dep, gmodule_dep])
test_models += fake_ort
foreach name : ['providers', 'shapes']
  suites += {'name' : 'ext/onnxruntime/' + name, 'deps' : [fixture_dep, element_test_dep],
    'c_args' : [ext_c_args, '-DFAKE_ORT="@0@"'.format(fake_ort.full_path())]}
endforeach

# A sanitizer would judge Qualcomm's closed library, whose faults we cannot mend.
if get_option('b_sanitize') == 'none'
  suites += {'name' : 'ext/onnxruntime/qnn', 'deps' : [fixture_dep, element_test_dep],
    'c_args' : '-DQNN_DIR="@0@"'.format(meson.project_source_root() / '.deps/qnn/onnxruntime_qnn')}
endif

# Only the header is wanted: nothing is linked.
ort_header_args = []
ort_dep = dependency('libonnxruntime', version : '>= 1.17', required : false)
ort_folders = [meson.project_source_root() / '.deps/onnxruntime-cpp/include']
if ort_dep.found()
  ort_folders += ort_dep.get_variable('includedir')
endif
foreach folder : ort_folders
  foreach below : ['.', 'onnxruntime', 'onnxruntime/core/session']
    if fs.is_file(folder / below / 'onnxruntime_c_api.h')
      ort_header_args = ['-DHAVE_ORT_HEADER', '-isystem', folder / below]
    endif
  endforeach
endforeach
suites += {'name' : 'ext/onnxruntime/slots', 'c_args' : ort_header_args, 'deps' : ort_slots_dep}

backend_modules = []
bundled_libraries = []

# Like lib/base, what follows from a layer keeps no state, so each back end links a hidden copy.
host_dep = declare_dependency(
  link_with : static_library('tpu-layer', '../lib/runtime/tpu-layer.c',
    dependencies : [base_dep, gmodule_dep],
    gnu_symbol_visibility : 'hidden'),
  include_directories : include_directories('.'),
  dependencies : [base_dep, gmodule_dep])

# Modules do not link the shared library, so each compiles these for itself.
backend_dep = declare_dependency(
  sources : files('tpu-cache-entry.c', 'tpu-choices.c'),
  dependencies : [host_dep, dl_dep])

subdir('formats/graph')
subdir('formats/ir')
subdir('formats/onnx')
subdir('formats/tflite')

foreach name, library : {'litert' : 'libLiteRt.so', 'onnxruntime' : 'libonnxruntime.so.1',
    'openvino' : 'openvino/libopenvino_c.so.2651'}
  if get_option(name).allowed()
    backend_c_args = ['-DG_LOG_DOMAIN="tpu-@0@"'.format(name)]

    # An inference library in runtime-dir goes beside its module, where it is looked for first.
    bundled_library = meson.project_source_root() / get_option('runtime-dir') / library
    bundle = get_option('runtime-dir') != '' and fs.is_file(bundled_library)
    subdir(name)
    if bundle
      bundled_libraries += name == 'openvino' ? fs.parent(bundled_library) : meson.current_build_dir() / name / library
    endif
  endif
endforeach

subdir('edgetpu')
subdir('kserve')

# The library looks for back ends only where they are installed, in a folder beside it. Links give
# the build tree the same layout.
backend_modules += custom_target('backend-links',
  output : 'backend-links.stamp',
  command : ['sh', '-ec',
    'stamp=$1 folder=$2; shift 2; rm -rf "$folder"; mkdir "$folder"; ' +
    'for file; do ln -sr "$file" "$folder"; done; touch "$stamp"',
    'sh', '@OUTPUT@', meson.project_build_root() / 'lib' / backend_subdir, backend_modules,
    bundled_libraries],
  build_by_default : true)

frame_test_dep = declare_dependency(
  link_with : static_library('test-frame', 'tpu-test-frame.c',
    dependencies : check_deps, kwargs : check_options))
kernels_test_dep = declare_dependency(
  link_with : static_library('test-kernels', 'tpu-test-kernels.c',
    dependencies : check_deps, kwargs : check_options))

foreach name : ['converter', 'placement', 'reference']
  suites += {'name' : 'lib/convert/' + name, 'deps' : frame_test_dep}
endforeach
suites += {'name' : 'lib/convert/kernels', 'deps' : [frame_test_dep, kernels_test_dep]}

# On AArch64 the suite above checks NEON. On x86-64 the same checks are cross-compiled and emulated.
if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  aarch64_cc = find_program('aarch64-linux-gnu-gcc', native : true, required : false)
  qemu = find_program('qemu-aarch64', 'qemu-aarch64-static', native : true, required : false)
  neon_script = {'name' : 'lib/convert/neon'}
  if aarch64_cc.found() and qemu.found()
    root = meson.project_source_root()
    kernels_files = files('kernels-main.c', 'tpu-test-kernels.c')
    aarch64_objects = []
    foreach file : (convert_files + convert_neon_files + kernels_files +
        files('kernels-glib.c', root / 'lib/runtime/tpu-layer.c'))
      object = 'aarch64-' + fs.stem(file) + '.o'
      aarch64_objects += custom_target(object, input : file, output : object, depfile : object + '.d',
        command : [aarch64_cc, '-std=c11', '-O2', '-Wall', '-Wextra', '-Wno-unused-parameter',
          get_option('werror') ? '-Werror' : [], '-D_GNU_SOURCE', '-DHAVE_NEON', '-I', root / 'lib',
          '-isystem', glib_dep.get_variable('includedir') / 'glib-2.0',
          '-isystem', glib_dep.get_variable('libdir') / 'glib-2.0/include',
          '-ffunction-sections', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
    endforeach
    # Dropping unused functions drops their calls to the rest of GLib.
    emulated = custom_target('kernels-aarch64', input : aarch64_objects, output : 'kernels-aarch64',
      command : [aarch64_cc, '-static', '-Wl,--gc-sections', '@INPUT@', '-lm', '-o', '@OUTPUT@'],
      build_by_default : true)
    native = executable('kernels-native', 'kernels-main.c',
      dependencies : [tpu_dep, kernels_test_dep])
    neon_script += {'args' : [native, qemu.full_path(), emulated]}
  endif
  scripts += neon_script
endif

# The suite needs the pinned library, which the stand-in passes most calls on to.
openvino_library = meson.project_source_root() / get_option('runtime-dir') / 'openvino/libopenvino_c.so.2651'
if get_option('openvino').allowed() and fs.is_file(openvino_library)
  scripts += {'name' : 'ext/openvino/engines',
    'depends' : shared_module('stand-in-openvino', 'stand-in-openvino.c',
      link_args : ['-Wl,--no-as-needed', openvino_library],
      build_rpath : fs.parent(openvino_library),
      dependencies : [gmodule_dep, dl_dep])}
endif

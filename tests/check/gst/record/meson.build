suites += {'name' : 'gst/record/element', 'deps' : element_test_dep,
  'sources' : files(meson.project_source_root() / 'gst/tpu/shared/gsttpupackets.c')}
scripts += {'name' : 'gst/record/files'}
scripts += {'name' : 'gst/record/cameras'}

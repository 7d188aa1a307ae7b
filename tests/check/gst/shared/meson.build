layout_test_dep = declare_dependency(
  link_with : static_library('test-layout', 'tpu-test-layout.c',
    dependencies : [check_deps, element_test_dep, dependency('gstreamer-allocators-1.0')], kwargs : check_options),
  dependencies : [element_test_dep, dependency('gstreamer-allocators-1.0')])
overlay_args = pango_dep.found() ? ['-DHAVE_OVERLAY'] : []
foreach name : ['dma-buf', 'padding']
  suites += {'name' : 'gst/shared/' + name, 'deps' : layout_test_dep, 'c_args' : overlay_args}
endforeach
suites += {'name' : 'gst/shared/debug-log', 'deps' : element_test_dep, 'c_args' : overlay_args}

suites += {'name' : 'gst/shared/placement', 'deps' : element_test_dep}
if pango_dep.found()
  suites += {'name' : 'gst/shared/editor', 'deps' : element_test_dep}
endif

views_test_dep = declare_dependency(
  link_with : static_library('test-views', 'tpu-test-views.c',
    dependencies : [check_deps, element_test_dep], kwargs : check_options),
  dependencies : element_test_dep)
suites += {'name' : 'gst/shared/regions', 'deps' : views_test_dep}
if analytics_dep.found()
  analytics_suite = {'deps' : [views_test_dep, analytics_dep], 'c_args' : '-DGST_USE_UNSTABLE_API'}
  suites += analytics_suite + {'name' : 'gst/shared/analytics'}
  if analytics_dep.version().version_compare('>= 1.28')
    suites += analytics_suite + {'name' : 'gst/shared/tensors'}
  endif
endif

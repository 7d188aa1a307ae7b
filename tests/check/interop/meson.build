view_suite = element_suite + {'sources' : [element_suite['sources'], files('tpu-test-views.c')]}

suites += view_suite + {'name' : 'interop/regions'}
if analytics_dep.found()
  analytics_suite = view_suite + {'deps' : [view_suite['deps'], analytics_dep],
    'c_args' : [view_suite['c_args'], '-DGST_USE_UNSTABLE_API']}
  suites += analytics_suite + {'name' : 'interop/analytics'}
  if analytics_dep.version().version_compare('>= 1.28')
    suites += analytics_suite + {'name' : 'interop/tensors'}
  endif
endif

scripts += {'name' : 'interop/apps', 'depends' : [cameras_app, typelib]}
scripts += [{'name' : 'interop/docs'}, {'name' : 'interop/schema'}]
if typelib.length() > 0
  scripts += {'name' : 'interop/bindings', 'depends' : typelib}
endif

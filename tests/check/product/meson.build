suites += {'name' : 'product/playback', 'deps' : element_test_dep}
suites += {'name' : 'product/steady-state', 'deps' : layout_test_dep, 'c_args' : overlay_args,
  'sources' : files('../support/tpu-test-allocations.c')}
subdir('stress')

foreach name : ['commands', 'count-people', 'docs', 'layers', 'schema']
  scripts += {'name' : 'product/' + name}
endforeach
scripts += {'name' : 'product/apps', 'depends' : [cameras_app, typelib]}
scripts += {'name' : 'product/figures', 'args' : meson.project_source_root() / 'scripts' / 'lib'}
if site_found
  scripts += {'name' : 'product/guide', 'depends' : site}
endif
scripts += {'name' : 'product/install', 'depends' : typelib}
if typelib.length() > 0
  scripts += {'name' : 'product/bindings', 'depends' : typelib}
  scripts += {'name' : 'product/editing', 'depends' : typelib}
  scripts += {'name' : 'product/own-decoder', 'depends' : [own_decoder, typelib]}
endif

# Each class is a suite of its own, so that they run side by side.
foreach part : ['Data', 'Geometry', 'Live', 'Media', 'Models', 'MoreZoo', 'Privacy', 'Zoo']
  scripts += {'name' : 'product/acceptance', 'part' : part, 'depends' : typelib}
endforeach

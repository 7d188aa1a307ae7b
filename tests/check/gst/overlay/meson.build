if pango_dep.found()
  foreach name : ['drawing', 'element', 'hiding']
    suites += {'name' : 'gst/overlay/' + name, 'deps' : element_test_dep}
  endforeach
endif

foreach name : ['element', 'regions']
  suites += {'name' : 'gst/convert/' + name, 'deps' : element_test_dep}
endforeach

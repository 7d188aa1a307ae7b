suites += {'name' : 'gst/camera/source', 'deps' : element_test_dep,
  'sources' : files('../../../../gst/tpu/camera/gsttpupacketclock.c')}
foreach part : ['Kinds', 'Outages', 'Passwords']
  scripts += {'name' : 'gst/camera/network', 'part' : part}
endforeach
scripts += [{'name' : 'gst/camera/idle'}, {'name' : 'gst/camera/soak'}]

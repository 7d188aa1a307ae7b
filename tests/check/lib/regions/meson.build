foreach name : ['merging', 'motion', 'warps']
  suites += {'name' : 'lib/regions/' + name}
endforeach
suites += {'name' : 'lib/regions/turns', 'deps' : frame_test_dep}

foreach name : ['merging', 'motion', 'warps']
  suites += {'name' : 'lib/regions/' + name}
endforeach

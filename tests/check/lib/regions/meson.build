foreach name : ['merging', 'motion']
  suites += {'name' : 'lib/regions/' + name}
endforeach

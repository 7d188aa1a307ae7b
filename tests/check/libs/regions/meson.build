foreach name : ['merging', 'motion']
  suites += {'name' : 'libs/regions/' + name}
endforeach

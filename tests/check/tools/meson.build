suites += {'name' : 'tools/feed'}
foreach name : ['checkpoints', 'limits', 'media', 'reports', 'stored', 'tensors']
  scripts += {'name' : 'tools/' + name}
endforeach

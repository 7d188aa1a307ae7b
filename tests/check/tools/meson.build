suites += {'name' : 'tools/feed'}
foreach name : ['checkpoints', 'media', 'reports', 'stored', 'tensors']
  scripts += {'name' : 'tools/' + name}
endforeach

suites += {'name' : 'tools/feed'}
foreach name : ['addresses', 'checkpoints', 'limits', 'media', 'outputs', 'reports', 'stored', 'tensors']
  scripts += {'name' : 'tools/' + name}
endforeach

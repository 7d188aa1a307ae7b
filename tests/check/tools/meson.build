suites += {'name' : 'tools/feed'}
foreach name : ['checkpoints', 'media', 'reports', 'tensors']
  scripts += {'name' : 'tools/' + name}
endforeach

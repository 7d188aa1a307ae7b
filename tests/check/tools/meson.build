suites += {'name' : 'tools/feed', 'deps' : tool_formats_dep}
foreach name : ['addresses', 'checkpoints', 'limits', 'media', 'outputs', 'reports', 'stored', 'tensors',
    'trust']
  scripts += {'name' : 'tools/' + name}
endforeach

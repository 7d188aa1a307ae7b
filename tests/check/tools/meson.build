suites += {'name' : 'tools/agreement', 'deps' : tool_formats_dep}
suites += {'name' : 'tools/feed', 'deps' : tool_formats_dep}
foreach name : ['addresses', 'checkpoints', 'media', 'outputs', 'pictures', 'rate', 'reports', 'stored', 'tensors',
    'trust', 'weights', 'preprocess']
  scripts += {'name' : 'tools/' + name}
endforeach
scripts += {'name' : 'tools/limits', 'depends' : site_found ? [site, typelib] : typelib}
scripts += {'name' : 'tools/self_test', 'depends' : mock_library}
if site_found
  foreach name : ['broker', 'browser', 'guard', 'running', 'settings']
    scripts += {'name' : 'tools/site/' + name, 'depends' : site}
  endforeach
endif

suites += {'name' : 'lib/model/labels'}
foreach name : ['metadata', 'side-files']
  suites += {'name' : 'lib/model/' + name, 'deps' : fake_model_dep}
endforeach

suites += {'name' : 'lib/base/json'}

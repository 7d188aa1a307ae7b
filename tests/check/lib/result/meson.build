suites += {'name' : 'lib/result/zones'}

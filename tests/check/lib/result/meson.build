suites += {'name' : 'lib/result/attributes'}
suites += {'name' : 'lib/result/zones'}

suites += {'name' : 'lib/result/attributes'}
suites += {'name' : 'lib/result/zones'}
suites += {'name' : 'lib/result/transform'}

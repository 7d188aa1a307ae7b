suites += {'name' : 'support/checks'}

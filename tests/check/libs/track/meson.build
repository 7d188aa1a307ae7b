suites += {'name' : 'libs/track/zones'}

leak_support = files('tpu-test-leaks.c')
suites += {'name' : 'support/checks'}

suites += {'name' : 'memory/tensor-keys'}

suites += element_suite + {'name' : 'pipelines/playback'}
scripts += {'name' : 'pipelines/commands'}

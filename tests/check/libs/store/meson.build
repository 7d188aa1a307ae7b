suites += {'name' : 'libs/store/formats'}
suites += element_suite + {'name' : 'libs/store/verified'}
scripts += {'name' : 'libs/store/commands'}

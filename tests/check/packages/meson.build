scripts += {'name' : 'packages/install', 'depends' : typelib}

scripts += {'name' : 'packages/install'}

fuzz_targets += {'name' : 'video/zones'}

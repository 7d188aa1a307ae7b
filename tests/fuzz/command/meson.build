fuzz_targets += {'name' : 'command/feeds'}
fuzz_targets += {'name' : 'command/trust'}

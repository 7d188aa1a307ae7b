foreach name : ['idle', 'motion', 'tiles']
  benchmark(name, find_program('/usr/bin/python3', 'python3'), args : ['-B', files(name + '.py')])
endforeach

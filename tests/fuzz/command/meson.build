fuzz_targets += {'name' : 'command/feeds', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/packets', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/trust', 'deps' : tool_formats_dep}
if site_found
  fuzz_targets += {'name' : 'command/site', 'deps' : site_readers_dep,
    'c_args' : '-DPLUGIN_PATH="@0@"'.format(plugin.full_path())}
endif

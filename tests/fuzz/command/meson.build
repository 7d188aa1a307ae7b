fuzz_targets += {'name' : 'command/feeds', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/packets', 'deps' : tool_formats_dep}
fuzz_targets += {'name' : 'command/trust', 'deps' : tool_formats_dep}
if site_found
  core_elements = gst_dep.get_variable('pluginsdir') / 'libgstcoreelements.so'
  foreach name : ['site', 'site-requests']
    fuzz_targets += {'name' : 'command/' + name, 'deps' : site_dep,
      'sources' : files('tpu-fuzz-site.c'),
      'c_args' : ['-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
        '-DCORE_ELEMENTS_PATH="@0@"'.format(core_elements)]}
  endforeach
endif

# GStreamer looks for plugins in its own folder and the user's, but not under other prefixes. The link
# is to our folder and not to the file, so that the plugin's $ORIGIN/.. still leads to the library.
prefix = get_option('prefix')
our_plugin_dir = prefix / get_option('libdir') / 'gstreamer-1.0'
user_prefix = fs.expanduser('~') / '.local'
searched_dirs = {
  'system' : gst_dep.get_variable(pkgconfig : 'pluginsdir', default_value : our_plugin_dir),
  'user' : user_prefix / 'share' / 'gstreamer-1.0' / 'plugins',
}

plugin_link = get_option('plugin-link')
if plugin_link == 'auto' and not meson.is_cross_build()
  plugin_link = {'/usr/local' : 'system', user_prefix : 'user'}.get(prefix, 'none')
endif
if searched_dirs.get(plugin_link, our_plugin_dir) != our_plugin_dir
  install_symlink('gst-tpu', pointing_to : our_plugin_dir, install_dir : searched_dirs[plugin_link])
endif

# ONNX Runtime's licence asks that its notices go wherever it does.
if get_option('runtime-dir') != '' and get_option('onnxruntime').allowed()
  foreach name : ['onnxruntime-LICENSE.txt', 'onnxruntime-ThirdPartyNotices.txt']
    notice = meson.project_source_root() / get_option('runtime-dir') / name
    if fs.is_file(notice)
      install_data(notice, install_dir : get_option('datadir') / 'doc' / 'gst-tpu')
    endif
  endforeach
endif

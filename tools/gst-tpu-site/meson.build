site_option = get_option('site').require(pango_dep.found(), error_message : 'it needs tpuoverlay')
site_deps = [tpu_dep, json_dep, yaml_dep]
site_found = true
foreach name : ['libsoup-3.0', 'sqlite3', 'gstreamer-app-1.0']
  site_deps += dependency(name, required : site_option)
  site_found = site_found and site_deps[-1].found()
endforeach
if not site_found
  subdir_done()
endif

# All but main() is a library, so that the fuzzers can link it.
site_library = static_library('site',
  'site-areas.c',
  'site-camera.c',
  'site-config.c',
  'site-element.c',
  'site-guard.c',
  'site-media.c',
  'site-meter.c',
  'site-metrics.c',
  'site-preview.c',
  'site-routes.c',
  'site-status.c',
  'site-store.c',
  'site-totals.c',
  'site-trial.c',
  'site-yaml.c',
  'site.c',
  import('gnome').compile_resources('page', 'page/page.gresource.xml', source_dir : 'page'),
  dependencies : site_deps)
site_dep = declare_dependency(link_whole : site_library, include_directories : '.',
  dependencies : site_deps)

site = executable('gst-tpu-site', 'gst-tpu-site.c',
  dependencies : site_dep,
  install : true,
  install_rpath : '$ORIGIN' / '..' / get_option('libdir'))

install_man('gst-tpu-site.1')
configure_file(input : 'gst-tpu-site.service.in', output : 'gst-tpu-site.service',
  configuration : {'bindir' : get_option('prefix') / get_option('bindir')},
  install_dir : 'lib' / 'systemd' / 'system')
install_data('gst-tpu-site.sysusers', rename : 'gst-tpu-site.conf', install_dir : 'lib' / 'sysusers.d')

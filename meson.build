project('gst-tpu', 'c',
  version : '0.1.0',
  license : 'LGPL-2.1-or-later',
  meson_version : '>= 0.61',
  default_options : ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

api_version = '1.0'
cc = meson.get_compiler('c')
fs = import('fs')

# Back ends sit in this folder beside the library, wherever that is installed.
backend_subdir = 'gst-tpu-' + api_version
backend_install_dir = get_option('libdir') / backend_subdir

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPACKAGE="@0@"'.format(meson.project_name()),
  '-DPACKAGE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wno-unused-parameter', # callbacks have fixed signatures
    '-Wmissing-prototypes', '-Wformat=2', '-Wno-format-nonliteral', '-Wvla', '-Wwrite-strings'),
  language : 'c')

glib_dep = dependency('glib-2.0', version : '>= 2.72')
gmodule_dep = dependency('gmodule-no-export-2.0')
gio_dep = dependency('gio-2.0')
json_dep = dependency('json-glib-1.0', version : '>= 1.6')
archive_dep = dependency('libarchive')
yaml_dep = dependency('yaml-0.1')
gst_dep = dependency('gstreamer-1.0', version : '>= 1.22')
gst_base_dep = dependency('gstreamer-base-1.0')
gst_video_dep = dependency('gstreamer-video-1.0')
m_dep = cc.find_library('m', required : false)
dl_dep = cc.find_library('dl', required : false)
threads_dep = dependency('threads')

subdir('lib')
subdir('ext')
subdir('gst/tpu')
subdir('tools')
subdir('packaging')
subdir('examples/apps')
subdir('tests')

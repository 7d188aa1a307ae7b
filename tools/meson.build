# The command's file formats and arithmetic are a library of their own, so that tests and fuzzers can link them.
tool_inc = include_directories('gst-tpu')
tool_formats = static_library('tool-formats',
  'gst-tpu/devices/tpu-agreement.c',
  'gst-tpu/feed/tpu-bindings.c',
  'gst-tpu/feed/tpu-checkpoint.c',
  'gst-tpu/feed/tpu-copy-mark.c',
  'gst-tpu/feed/tpu-digest.c',
  'gst-tpu/feed/tpu-feed.c',
  'gst-tpu/feed/tpu-media-list.c',
  'gst-tpu/feed/tpu-npy.c',
  'gst-tpu/feed/tpu-output-file.c',
  'gst-tpu/feed/tpu-paths.c',
  'gst-tpu/feed/tpu-source-name.c',
  'gst-tpu/feed/tpu-step-inputs.c',
  'gst-tpu/feed/tpu-tensor-file.c',
  'gst-tpu/feed/tpu-tensor-run.c',
  'gst-tpu/feed/tpu-tensor-writer.c',
  'gst-tpu/feed/tpu-usage.c',
  'gst-tpu/feed/tpu-values.c',
  'gst-tpu/run/tpu-coded-picture.c',
  'gst-tpu/trust/tpu-signing-key.c',
  include_directories : tool_inc,
  dependencies : [tpu_dep, sodium_dep])
tool_formats_dep = declare_dependency(link_with : tool_formats, include_directories : tool_inc,
  dependencies : sodium_dep)

tool_sources = files(
  'gst-tpu/bench/tpu-bench-measure.c',
  'gst-tpu/bench/tpu-bench-report.c',
  'gst-tpu/bench/tpu-bench.c',
  'gst-tpu/devices/tpu-device-test.c',
  'gst-tpu/devices/tpu-devices.c',
  'gst-tpu/devices/tpu-report.c',
  'gst-tpu/devices/tpu-samples.c',
  'gst-tpu/devices/tpu-self-test.c',
  'gst-tpu/gst-tpu.c',
  'gst-tpu/inspect/tpu-inspect-extent.c',
  'gst-tpu/inspect/tpu-inspect-json.c',
  'gst-tpu/inspect/tpu-inspect-text.c',
  'gst-tpu/inspect/tpu-inspect-try.c',
  'gst-tpu/inspect/tpu-inspect.c',
  'gst-tpu/pictures/tpu-picture-codec.c',
  'gst-tpu/run/tpu-account.c',
  'gst-tpu/run/tpu-album.c',
  'gst-tpu/run/tpu-media-end.c',
  'gst-tpu/run/tpu-player-copy.c',
  'gst-tpu/run/tpu-player-elements.c',
  'gst-tpu/run/tpu-player-source.c',
  'gst-tpu/run/tpu-player-video.c',
  'gst-tpu/run/tpu-player.c',
  'gst-tpu/run/tpu-run-command.c',
  'gst-tpu/run/tpu-run-media.c',
  'gst-tpu/run/tpu-run-tensors.c',
  'gst-tpu/run/tpu-sifter.c',
  'gst-tpu/run/tpu-still-reader.c',
  'gst-tpu/run/tpu-still-stage.c',
  'gst-tpu/tpu-command-line.c',
  'gst-tpu/tpu-gstreamer.c',
  'gst-tpu/tpu-model-inputs.c',
  'gst-tpu/tpu-model-options.c',
  'gst-tpu/tpu-progress.c',
  'gst-tpu/tpu-secrets.c',
  'gst-tpu/trust/tpu-password.c',
  'gst-tpu/trust/tpu-trust-keygen.c',
  'gst-tpu/trust/tpu-trust-seal.c',
  'gst-tpu/trust/tpu-trust-sign.c',
  'gst-tpu/trust/tpu-trust-verify.c',
)

picture_module = []
vips_dep = dependency('vips', version : '>= 8.13', include_type : 'system',
  required : get_option('pictures'))
if vips_dep.found()
  picture_module = shared_module('gst-tpu-pictures', 'gst-tpu/pictures/tpu-picture-vips.c',
    name_prefix : '',
    dependencies : vips_dep,
    install : true,
    install_dir : backend_install_dir)
endif

tool = executable('gst-tpu', tool_sources,
  c_args : ['-DTPU_LIBDIR="@0@"'.format(get_option('libdir')),
    '-DTPU_MODULE_DIR="@0@"'.format(backend_install_dir)],
  link_depends : picture_module,
  dependencies : [tpu_dep, tool_formats_dep, json_dep, gmodule_dep],
  install : true,
  install_rpath : '$ORIGIN' / '..' / get_option('libdir'))

install_man('gst-tpu/gst-tpu.1')
install_data('gst-tpu/gst-tpu.bash',
  rename : 'gst-tpu',
  install_dir : get_option('datadir') / 'bash-completion' / 'completions')

subdir('gst-tpu-site')

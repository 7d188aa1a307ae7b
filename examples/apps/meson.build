gst_app_dep = dependency('gstreamer-app-1.0', required : false)
cameras_app = []
if gst_app_dep.found()
  cameras_app = executable('cameras', 'cameras.c', dependencies : [tpu_dep, gst_app_dep])
endif

own_decoder = shared_module('own-decoder', 'own-decoder.c', name_prefix : '',
  include_directories : lib_inc)

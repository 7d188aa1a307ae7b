# The folders mirror the source, and product/ has the suites of the whole. A suite is named after
# its path: gst/meta/log.c is gst_meta_log.

# Each entry is a dictionary: 'name' (the file, without .c), and optionally 'sources', 'deps' and
# 'c_args'.
suites = []
# Suites that run whole programs: 'name' (the file, without .py), and optionally 'depends', 'args'
# and 'part' (the one class to run).
scripts = []

check_inc = include_directories('.')
check_deps = [tpu_dep, gst_check_dep, json_dep]
# The time goes into the product's code, so optimising the tests' own would only slow the build.
check_options = {'include_directories' : check_inc, 'override_options' : 'optimization=0'}

# What several suites share is a static library, which they take through 'deps'.
subdir('mock')
subdir('support')
subdir('gst')
subdir('lib')
subdir('ext')
subdir('tools')
subdir('product')

test_env = environment()
test_env.set('CK_DEFAULT_TIMEOUT', '60')
test_env.set('GST_REGISTRY', meson.current_build_dir() / 'registry.bin')
test_env.set('G_DEBUG', 'fatal-criticals')
test_env.set('ORT_DISABLE_TELEMETRY', '1')
# The machine's own GPU must not change what the suites see.
test_env.set('VK_DRIVER_FILES', '/absent.json')
# Verdicts and compiled graphs stay out of the user's home.
test_env.set('XDG_CACHE_HOME', meson.current_build_dir() / 'cache')
test_env.set('G_SLICE', 'always-malloc')
# mallinfo2() counts the freed blocks that each thread keeps at hand as in use.
test_env.set('GLIBC_TUNABLES', 'glibc.malloc.tcache_count=0')
test_env.set('LSAN_OPTIONS', 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'lsan.supp')
# GCC 12's runtime guesses where a loaded library's thread-local storage is, and a wrong guess crashes
# the leak checker.
test_env.set('ASAN_OPTIONS', 'intercept_tls_get_addr=0')
# Without this, OpenVINO's TBB opens libraries in a way that the sanitizers refuse.
test_env.set('TBB_ENABLE_SANITIZERS', '1')
test_env.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')

# These take several seconds each. They start first, so that no core waits for one at the end, and
# `scripts/test quick` leaves them out.
slow_suites = ['gst_camera_idle', 'gst_camera_network_kinds', 'gst_camera_network_outages',
  'gst_meta_consumers_assistant', 'gst_meta_consumers_cameras', 'tools_site_broker',
  'gst_camera_network_passwords', 'gst_camera_soak', 'gst_record_cameras', 'gst_record_files',
  'ext_kserve_servers', 'ext_kserve_triton', 'ext_litert_gpu', 'ext_onnxruntime_qnn',
  'product_acceptance_data', 'product_acceptance_geometry', 'product_acceptance_live',
  'product_acceptance_media', 'tools_rate',
  'product_acceptance_privacy', 'product_acceptance_zoo', 'product_acceptance_morezoo', 'product_apps',
  'product_stress_cameras', 'product_stress_growth', 'product_stress_recorder',
  'product_stress_scenes', 'product_stress_streams',
  'tools_site_browser', 'tools_site_guard', 'tools_site_running',
  'ext_bad_models', 'ext_edgetpu_faults', 'ext_openvino_engines', 'gst_meta_mqtt_delivery',
  'product_acceptance_models', 'product_guide', 'tools_checkpoints', 'tools_limits', 'tools_media',
  'tools_reports', 'tools_tensors', 'tools_trust']
slow = {'suite' : 'slow', 'priority' : 1}

foreach suite : suites
  name = suite['name'].underscorify()
  program = executable(name, suite['name'] + '.c', suite.get('sources', []),
    c_args : suite.get('c_args', []),
    link_whole : test_support,
    dependencies : [check_deps, suite.get('deps', [])],
    kwargs : check_options)
  test(name, program, env : test_env, timeout : 600, depends : [backend_modules, plugin, test_models],
    kwargs : name in slow_suites ? slow : {})
endforeach

# Programs that were built without a sanitizer cannot load a plugin that was built with one.
if get_option('b_sanitize') == 'none' and pango_dep.found()
  command_env = test_env
  command_env.set('GST_REGISTRY', meson.current_build_dir() / 'command-registry.bin')
  command_env.prepend('GST_PLUGIN_PATH', meson.project_build_root() / 'gst')
  command_env.set('TEST_BUILD_DIR', meson.project_build_root())
  command_env.prepend('PYTHONPATH', meson.current_source_dir() / 'support')
  foreach script : scripts
    name = script['name'].underscorify()
    if 'part' in script
      name += '_' + script['part'].to_lower()
    endif
    test(name, models_python,
      args : ['-B', files(script['name'] + '.py'), script.get('args', []), script.get('part', [])],
      env : command_env, timeout : 600,
      depends : [backend_modules, plugin, tool, test_models, script.get('depends', [])],
      kwargs : name in slow_suites ? slow : {})
  endforeach
endif

# Each entry is a dictionary: 'name' (the file, without .c), and optionally 'sources', 'deps' and
# 'c_args'.
suites = []
# Suites that run whole programs: 'name' (the file, without .py), and optionally 'depends' and 'args'.
scripts = []
subdir('mock')
subdir('support')
subdir('libs/runtime')
subdir('libs/convert')
subdir('libs/model')
subdir('libs/decode')
subdir('ext')
subdir('elements')
subdir('pipelines')
subdir('edgetpu')
subdir('libs/track')
subdir('libs/regions')
subdir('libs/store')
subdir('tools')
subdir('kserve')
subdir('interop')
subdir('mqtt')
subdir('packages')
subdir('memory')
subdir('stress')

test_env = environment()
test_env.set('CK_DEFAULT_TIMEOUT', '60')
test_env.set('GST_REGISTRY', meson.current_build_dir() / 'registry.bin')
test_env.set('G_DEBUG', 'fatal-criticals')
test_env.set('G_SLICE', 'always-malloc')
# mallinfo2() counts the freed blocks that each thread keeps at hand as in use.
test_env.set('GLIBC_TUNABLES', 'glibc.malloc.tcache_count=0')
test_env.set('LSAN_OPTIONS', 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'lsan.supp')
# GCC 12's runtime guesses where a loaded library's thread-local storage is, and a wrong guess crashes
# the leak checker.
test_env.set('ASAN_OPTIONS', 'intercept_tls_get_addr=0')
test_env.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')

test_support = static_library('test-support', 'support/tpu-test.c', leak_support,
  c_args : [
    '-DTEST_MODELS_DIR="@0@"'.format(meson.project_build_root() / 'tests' / 'models'),
    '-DTEST_SHARED_DIR="@0@"'.format(meson.project_source_root() / '..' / 'shared')],
  dependencies : [tpu_dep, gst_check_dep])

foreach suite : suites
  name = suite['name'].underscorify()
  program = executable(name, suite['name'] + '.c', suite.get('sources', []),
    c_args : suite.get('c_args', []),
    include_directories : include_directories('.'),
    link_whole : test_support,
    # The time goes into the product's code, so optimising the suites' own would only slow the build.
    override_options : 'optimization=0',
    dependencies : [tpu_dep, gst_check_dep, json_dep, suite.get('deps', [])])
  test(name, program, env : test_env, timeout : 600, depends : [backend_modules, plugin, test_models])
endforeach

# Programs that were built without a sanitizer cannot load a plugin that was built with one.
if get_option('b_sanitize') == 'none' and pango_dep.found()
  command_env = test_env
  command_env.set('GST_REGISTRY', meson.current_build_dir() / 'command-registry.bin')
  command_env.prepend('GST_PLUGIN_PATH', meson.project_build_root() / 'gst')
  command_env.set('TEST_BUILD_DIR', meson.project_build_root())
  command_env.prepend('PYTHONPATH', meson.current_source_dir() / 'support')
  foreach script : scripts
    test(script['name'].underscorify(), models_python,
      args : ['-B', files(script['name'] + '.py'), script.get('args', [])],
      env : command_env, timeout : 600,
      depends : [backend_modules, plugin, tool, test_models, script.get('depends', [])])
  endforeach
endif

convert_files = files('tpu-axis.c', 'tpu-coefficients.c', 'tpu-convert.c', 'tpu-emit-c.c',
  'tpu-input-size.c',
  'tpu-kernels.c', 'tpu-pixel-layout.c', 'tpu-placement.c', 'tpu-plane-scaler.c',
  'tpu-row-filter.c', 'tpu-sample-c.c', 'tpu-scale-c.c', 'tpu-warper.c')

avx2_args = ['-mavx2', '-mf16c', '-mfma']
have_avx2 = host_machine.cpu_family() == 'x86_64' and cc.has_multi_arguments(avx2_args)
if have_avx2
  lib_c_args += '-DHAVE_AVX2'
  lib_parts += static_library('tpu-convert-avx2', 'tpu-emit-avx2.c', 'tpu-scale-avx2.c',
    'tpu-sample-avx2.c',
    c_args : [lib_c_args, avx2_args],
    include_directories : lib_inc,
    dependencies : glib_dep,
    pic : true)
endif

convert_neon_files = files('tpu-emit-neon.c', 'tpu-sample-neon.c', 'tpu-scale-neon.c')
if host_machine.cpu_family() == 'aarch64' and host_machine.endian() == 'little'
  lib_c_args += '-DHAVE_NEON'
  lib_sources += convert_neon_files
endif
lib_sources += convert_files

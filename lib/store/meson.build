sodium_dep = dependency('libsodium', version : '>= 1.0.18')
lib_deps += [sodium_dep]
lib_sources += files(
  'tpu-address.c',
  'tpu-bundle.c',
  'tpu-file.c',
  'tpu-key.c',
  'tpu-line-file.c',
  'tpu-minisign.c',
  'tpu-output.c',
  'tpu-password-file.c',
  'tpu-model-bytes.c',
  'tpu-seal.c',
  'tpu-secret.c',
  'tpu-trust.c',
)

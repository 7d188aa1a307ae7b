# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# The pinned inference libraries, from their makers' wheels. Needs fetch.sh.

check_architecture() {
  [[ $1 == x86_64 || $1 == aarch64 ]] ||
    die "The runtimes are published for x86_64 and aarch64, not $1. See docs/backends.md."
}

# fetch_onnxruntime ARCHITECTURE FOLDER
fetch_onnxruntime() {
  local wheel=onnxruntime==1.24.2 platform=--platform=manylinux_2_28_$1
  local -A checksums=(
    [x86_64]=7d5242d7bfbb8b0a2c6ae4d4883adac34c883129c8091f74f3e1bc9f740b1d62
    [aarch64]=22a22a64e18aae2948e59b381c9d1b3a461bb706d8f02d561b4c39d8a737adc8
  )
  check_architecture "$1"
  fetch_from_wheel "$wheel" onnxruntime/capi/libonnxruntime.so.1.24.2 "$2/libonnxruntime.so.1" \
    "${checksums[$1]}" "$platform"
  fetch_from_wheel "$wheel" onnxruntime/LICENSE "$2/onnxruntime-LICENSE.txt" \
    2f07c72751aed99790b8a4869cf2311df85a860b22ded05fa22803587a48922c "$platform"
  fetch_from_wheel "$wheel" onnxruntime/ThirdPartyNotices.txt \
    "$2/onnxruntime-ThirdPartyNotices.txt" \
    0e07b95f3a8d6230037707c5c4a2b554d12c4cb67369669ac255635528ffcee2 "$platform"
}

# fetch_litert ARCHITECTURE FOLDER
fetch_litert() {
  local -A checksums=(
    [x86_64]=0eb5067e9fc86a622953fd3fb077db95b1010e5e5fd4dc5d31ec52bcd045c9fd
    [aarch64]=fb21752e51cb9def7e154ccc65c7a12460d2c3c3116a50b4bb42e24dbc96128c
  )
  local -A gpu_checksums=(
    [x86_64]=baee6efa612185ac0386bc6facf101a3ca6b840b12a3355269b5d0f01f2c6390
    [aarch64]=927f8e785eb1387882de752bade606e93f53d5e54fdbc3e6ce776ed56a5c698a
  )
  local wheel=ai-edge-litert==2.2.0 platform=--platform=manylinux_2_27_$1
  local gpu=libLiteRtWebGpuAccelerator.so
  check_architecture "$1"
  fetch_from_wheel "$wheel" ai_edge_litert/libLiteRt.so "$2/libLiteRt.so" \
    "${checksums[$1]}" "$platform"
  fetch_from_wheel "$wheel" "ai_edge_litert/$gpu" "$2/$gpu" "${gpu_checksums[$1]}" "$platform"
}

# fetch_openvino ARCHITECTURE FOLDER: makes FOLDER/openvino, with the C library, the readers of three
# formats and the devices' plug-ins. Without libtbbbind, the library pins no thread.
fetch_openvino() {
  local -A checksums=(
    [x86_64]=edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6
    [aarch64]=089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e
  )
  local -A platforms=([x86_64]=manylinux_2_28_x86_64 [aarch64]=manylinux_2_35_aarch64)
  local members=(openvino/libs/lib{tbb.so.12,openvino{,_c,_{ir,onnx,tensorflow_lite}_frontend}.so.2651}
    'openvino/libs/libopenvino_*_[cgn]pu_plugin.so' '*.dist-info/licenses/*')
  check_architecture "$1"
  [[ $1 == x86_64 ]] && members+=(openvino/libs/cache.json)
  unpack_wheel openvino==2026.5.1 "${platforms[$1]}" "${checksums[$1]}" "$2/openvino" "${members[@]}"
}

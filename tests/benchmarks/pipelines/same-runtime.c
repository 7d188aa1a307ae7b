/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Preloaded, makes a peer that was linked to another build of ONNX Runtime run the one in
 * TPU_BENCH_RUNTIME. That one cannot itself be preloaded, since its symbols have other versions. */

#include "../../../ext/onnxruntime/tpu-ort-slots.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const TpuOrtBase *OrtGetApiBase (void);

const TpuOrtBase *
OrtGetApiBase (void)
{
  void *library = dlopen (getenv ("TPU_BENCH_RUNTIME"), RTLD_NOW | RTLD_LOCAL);
  const TpuOrtBase *(*get_base) (void) = library ? dlsym (library, "OrtGetApiBase") : NULL;

  if (!get_base) {
    fprintf (stderr, "%s\n", dlerror ());
    exit (EXIT_FAILURE);
  }
  printf ("{\"runtime\":\"%s\"}\n", get_base ()->get_version ());
  return get_base ();
}

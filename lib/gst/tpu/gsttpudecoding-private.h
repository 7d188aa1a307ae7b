/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "gsttpudecoding.h"
#include "module/decoder.h"

G_BEGIN_DECLS

/* Gives @klass, an element's, the signal "decode". */
void tpu_decoding_install_signal (GObjectClass *klass);

/* A TpuProposeFunc: has the handlers of that signal on @element fill @run. */
void tpu_decoding_emit (GstTpuDecoderRun *run, gpointer element);

G_END_DECLS

/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The options of every command that loads a model. They are named as tpuinfer's properties are. */

#pragma once

#include "feed/tpu-digest.h"
#include "feed/tpu-paths.h"
#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

/* All are nullable. */
typedef struct {
  gchar *labels, *description, *decoder, *outputs;
  gchar *options, *cache_dir;
  gchar *trusted_key, *key_file;
} TpuModelOptions;

/* Text is taken as a file's name is, byte for byte, since the locale may well be C. */
#define TPU_TEXT_OPTION(name, field, about, value)                                                 \
  {                                                                                                \
    name, 0, 0, G_OPTION_ARG_FILENAME, &(field), about, value                                      \
  }
#define TPU_LIST_OPTION(name, field, about, value)                                                 \
  {                                                                                                \
    name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(field), about, value                                \
  }
#define TPU_FLAG_OPTION(name, field, about)                                                        \
  {                                                                                                \
    name, 0, 0, G_OPTION_ARG_NONE, &(field), about, NULL                                           \
  }

#define TPU_KEY_OPTIONS(model)                                                                     \
  TPU_TEXT_OPTION ("trusted-key", (model).trusted_key,                                             \
                   "Load only what this public key, a file or its text, signed", "KEY"),           \
      TPU_TEXT_OPTION ("key-file", (model).key_file, "The key that opens a sealed model", "FILE")
#define TPU_DECODER_OPTIONS(model)                                                                 \
  TPU_TEXT_OPTION ("labels", (model).labels, "The class names", "FILE"),                           \
      TPU_TEXT_OPTION ("description", (model).description, "What the model does not say", "FILE"), \
      TPU_TEXT_OPTION ("decoder", (model).decoder, "The model's family", "NAME")
#define TPU_OUTPUTS_OPTION(model)                                                                  \
  TPU_TEXT_OPTION ("outputs", (model).outputs, "The only layers to compute", "NAME,...")
#define TPU_BACKEND_OPTION(model)                                                                  \
  TPU_TEXT_OPTION ("options", (model).options, "Settings for the back end", "NAME=VALUE,...")
#define TPU_CACHE_OPTION(model)                                                                    \
  TPU_TEXT_OPTION ("cache-dir", (model).cache_dir, "Where to keep what makes loading faster", "DIR")

void tpu_model_options_clear (TpuModelOptions *options);

/* Returns: settings that borrow from @options and @model */
TpuVisionModelSettings tpu_model_options_get_settings (const TpuModelOptions *options,
                                                       const gchar *model);

/* Adds the files that the back end's options name to @read, such as a server's token-file. */
void tpu_model_list_option_files (const TpuModelOptions *options, TpuFileSet *read);

/* Adds the model's content, or a server's URI. */
void tpu_model_identify (const TpuVisionModelSettings *settings, TpuDigest *digest);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuModelOptions, tpu_model_options_clear)

G_END_DECLS

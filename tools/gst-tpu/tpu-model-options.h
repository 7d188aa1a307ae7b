/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The options of every command that loads a model. They are named as tpuinfer's properties are. */

#pragma once

#include "feed/tpu-digest.h"
#include "feed/tpu-paths.h"
#include "infer/tpu-vision-model.h"

G_BEGIN_DECLS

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

/* Returns: the option for the setting @name, a text, which is parsed into @config */
GOptionEntry tpu_model_option (TpuModelConfig *config, const gchar *name);

#define TPU_KEY_OPTIONS(config)                                                                    \
  tpu_model_option (&(config), "trusted-key"), tpu_model_option (&(config), "key-file")
#define TPU_DECODER_OPTIONS(config)                                                                \
  tpu_model_option (&(config), "labels"), tpu_model_option (&(config), "description"),             \
      tpu_model_option (&(config), "decoder"), tpu_model_option (&(config), "decoder-module"),     \
      tpu_model_option (&(config), "preprocess"), tpu_model_option (&(config), "input-size")
#define TPU_ENGINE_OPTIONS(config)                                                                 \
  tpu_model_option (&(config), "outputs"), tpu_model_option (&(config), "backend"),                \
      tpu_model_option (&(config), "options")

/* As tpu_model_option(), for a count. Its @text is then read by tpu_model_parse_count(). */
GOptionEntry tpu_model_count_option (gchar **text, const gchar *name);
gboolean tpu_model_parse_count (TpuModelConfig *config, const gchar *name, const gchar *text,
                                GError **error);

/* Adds the files that the back end's options name to @read, such as a server's token-file. */
void tpu_model_list_option_files (const TpuModelConfig *config, TpuFileSet *read);

/* Adds the model's content, or a server's URI. */
void tpu_model_identify (const TpuModelConfig *config, TpuDigest *digest);

G_END_DECLS

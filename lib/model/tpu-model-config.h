/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* What a user says about the model to load. One table lists these settings, and the elements'
 * properties, the command's options and every copy are made from it. A new setting is a field here
 * and a row there. */

#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* All zero gives the defaults. The texts are nullable. A configuration that tpu_model_config_copy()
 * or an option parser has filled owns its texts; a plain assignment borrows them. */
typedef struct {
  const gchar *model; /* a file, a folder that holds one, or a server's URI */
  const gchar *fallback_model;
  const gchar *labels, *description, *decoder;
  const gchar *decoder_module;
  const gchar *preprocess;
  const gchar *input_size; /* auto, model or WIDTHxHEIGHT */
  const gchar *outputs;    /* names with commas between; by default all */
  const gchar *device, *backend, *options, *cache_dir;
  const gchar *trusted_key; /* a public key's file or text; every file must be signed */
  const gchar *key_file;    /* the path of the key that opens sealed files */
  guint instances, threads, input_threads, output_threads;
} TpuModelConfig;

typedef enum {
  TPU_SETTING_ADDRESS = 1 << 0, /* it may be a URI with a password, which is never shown */
  TPU_SETTING_KEY = 1 << 1,     /* it says which files are trusted */
  TPU_SETTING_INPUT = 1 << 2,   /* it is needed to learn how a picture becomes the input */
  TPU_SETTING_OWN = 1 << 3,     /* the fallback model does not share it */
} TpuSettingFlags;

typedef struct {
  const gchar *name; /* of the property and of the option */
  gsize offset;      /* in TpuModelConfig */
  guint most;        /* of a count; 0 for a text */
  TpuSettingFlags flags;
  const gchar *nick, *blurb; /* as in a GParamSpec */
  const gchar *usual;        /* (nullable): the text that means the default */
  const gchar *value, *help; /* (nullable): for the command's help, if it has this option */
} TpuSetting;

/* Returns: (transfer none) (nullable): row @index of the table; NULL after the last */
const TpuSetting *tpu_setting_get (guint index);

/* Returns: (transfer none): the row of @name, which exists */
const TpuSetting *tpu_setting_find (const gchar *name);

/* Where @config keeps @setting, which is a text or a count. */
#define TPU_CONFIG_TEXT(config, setting) G_STRUCT_MEMBER (gchar *, config, (setting)->offset)
#define TPU_CONFIG_COUNT(config, setting) G_STRUCT_MEMBER (guint, config, (setting)->offset)

/* Copies the settings of @from to @to, which owns its texts, but for those with a flag of @except.
 */
void tpu_model_config_copy (TpuModelConfig *to, const TpuModelConfig *from, TpuSettingFlags except);
void tpu_model_config_clear (TpuModelConfig *config);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TpuModelConfig, tpu_model_config_clear)

G_END_DECLS

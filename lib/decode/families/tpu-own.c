/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A user's own decoder: a handler of tpuinfer's signal, or a loadable module. */

#include "tpu-own.h"

#include "base/tpu-error.h"
#include "decode/tpu-proposals.h"

#include <gmodule.h>

#define SYMBOL "gst_tpu_decoder_module"
#define READS_PICTURE (TPU_FAMILY_WHOLE_PICTURE | TPU_FAMILY_CLASSLESS)

typedef struct {
  TpuFamily family;
  const GstTpuDecoderModule *module;
} ModuleFamily;

static gboolean
match_any (TpuProbe *probe, TpuPlan *plan)
{
  plan->varying = TRUE;
  plan->convention.varies = TRUE;
  plan->threshold = 0.25f;
  plan->iou_threshold = 0.45f;
  plan->box_units = TPU_UNITS_PIXELS;
  return probe->named;
}

/* The trial runs of a model that is loading have no handler, and so find nothing. */
static void
decode_objects (TpuDecoding *decoding, gconstpointer state)
{
  if (decoding->propose)
    tpu_proposals_collect (decoding, GST_TPU_DECODER_FINDS_OBJECTS, decoding->propose,
                           decoding->propose_data);
}

static void
decode_whole (TpuDecoding *decoding, gconstpointer state)
{
  if (decoding->propose)
    tpu_proposals_collect (decoding, GST_TPU_DECODER_READS_PICTURE, decoding->propose,
                           decoding->propose_data);
}

const TpuFamily tpu_family_signal = {
  .name = "signal",
  .about = "The application's handler of the decode signal, which proposes objects",
  .flags = TPU_FAMILY_OWN | TPU_FAMILY_SIGNAL,
  .match = match_any,
  .decode = decode_objects,
};

const TpuFamily tpu_family_signal_whole = {
  .name = "signal-whole",
  .about = "The same handler, which gives text or values for the whole picture",
  .flags = TPU_FAMILY_OWN | TPU_FAMILY_SIGNAL | READS_PICTURE,
  .match = match_any,
  .decode = decode_whole,
};

static gboolean
match_module (TpuProbe *probe, TpuPlan *plan)
{
  const GstTpuDecoderModule *module = ((const ModuleFamily *) probe->module)->module;
  g_autofree GstTpuDecoderOutput *outputs = g_new (GstTpuDecoderOutput, probe->outputs->len);

  *(GstTpuDecoderModule *) plan->state = *module;
  match_any (probe, plan);
  if (!module->check)
    return TRUE;
  for (guint i = 0; i < probe->outputs->len; i++)
    outputs[i] = tpu_proposals_describe_output (tpu_probe_layer (probe, i));
  plan->varying = FALSE;
  probe->hint = module->check (outputs, probe->outputs->len);
  if (probe->hint && !g_utf8_validate (probe->hint, -1, NULL))
    probe->hint = "The module's reason is not UTF-8.";
  return probe->hint == NULL;
}

static void
call_module (GstTpuDecoderRun *run, gpointer module)
{
  ((const GstTpuDecoderModule *) module)->decode (run);
}

static void
decode_by_module (TpuDecoding *decoding, gconstpointer state)
{
  const GstTpuDecoderModule *module = state;

  tpu_proposals_collect (decoding, module->kind, call_module, (gpointer) module);
}

/* Returns: (transfer none) (nullable): the module at @path. Without one, @problem says why. */
static const GstTpuDecoderModule *
open_module (const gchar *path, gchar **problem)
{
  /* A bare name would be looked for among the system's libraries. */
  g_autofree gchar *absolute = g_canonicalize_filename (path, NULL);
  const gboolean exists = g_file_test (absolute, G_FILE_TEST_IS_REGULAR);
  GModule *library = exists ? g_module_open (absolute, G_MODULE_BIND_LOCAL) : NULL;
  const GstTpuDecoderModule *module = NULL;

  if (!library) {
    *problem = g_utf8_make_valid (exists ? g_module_error () : "There is no such file.", -1);
    return NULL;
  }
  /* Its constructors have run, and may have left threads or handlers behind. */
  g_module_make_resident (library);
  if (!g_module_symbol (library, SYMBOL, (gpointer *) &module) || !module)
    *problem = g_strdup ("It does not define " SYMBOL ", as <gst/tpu/module/decoder.h> describes.");
  else if (module->version != GST_TPU_DECODER_VERSION)
    *problem = g_strdup_printf ("It is of version %u, and this gst-tpu reads version %d. Build it "
                                "with this release's header.",
                                module->version, GST_TPU_DECODER_VERSION);
  else if (!module->decode || (guint) module->kind > GST_TPU_DECODER_READS_PICTURE)
    *problem = g_strdup ("Give its " SYMBOL " a decode function, and one of the header's kinds.");
  else
    return module;
  return NULL;
}

/* A module is code. A file that merely lies beside a downloaded model must not be able to run any,
 * and a signature covers the description but not the module. */
static gboolean
check_described (const TpuDecoderSource *source, const TpuFacts *facts, GError **error)
{
  g_autofree gchar *description = g_filename_display_name (facts->description_path);
  const gboolean is_guarded = tpu_trust_is_guarded (source->trust);

  if (source->description && !is_guarded)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_UNTRUSTED,
               "The description '%s' names the decoder module '%s', which is a program. %s",
               description, facts->module_name,
               is_guarded ? "Under trusted-key, or for a sealed model, a description cannot load "
                            "one. If you trust the module, name it with decoder-module=."
                          : "A description that is only found beside the model cannot load one. "
                            "If you trust the module, name it with decoder-module=, or the "
                            "description with description=.");
  return FALSE;
}

static gboolean
describes_family (const TpuFacts *facts)
{
  return g_key_file_has_key (facts->description, "output", "decoder", NULL) &&
         g_ascii_strcasecmp (facts->family, "auto") != 0;
}

gboolean
tpu_family_load_module (const TpuDecoderSource *source, const TpuFacts *facts,
                        gboolean is_family_named, TpuFamily **family, GError **error)
{
  g_autofree gchar *path = g_strdup (source->module), *problem = NULL;
  const GstTpuDecoderModule *module = NULL;
  ModuleFamily *loaded;

  *family = NULL;
  if (!path && (is_family_named || !facts->module_name))
    return TRUE;
  if (path ? is_family_named : describes_family (facts)) {
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                         "Both a decoder and a decoder-module are set. Set only one of them.");
    return FALSE;
  }
  if (!path) {
    g_autofree gchar *folder = g_path_get_dirname (facts->description_path);

    if (!check_described (source, facts, error))
      return FALSE;
    path = g_path_is_absolute (facts->module_name)
               ? g_strdup (facts->module_name)
               : g_build_filename (folder, facts->module_name, NULL);
  }
  if (!(module = open_module (path, &problem))) {
    g_autofree gchar *shown = g_filename_display_name (path);

    g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
                 "The decoder module '%s' cannot be loaded. %s", shown, problem);
    return FALSE;
  }
  loaded = g_new (ModuleFamily, 1);
  loaded->module = module;
  loaded->family = (TpuFamily){
    .name = "module",
    .about = "the one that decoder-module names",
    .flags = TPU_FAMILY_OWN | (module->kind == GST_TPU_DECODER_READS_PICTURE ? READS_PICTURE : 0),
    .state_size = sizeof *module,
    .match = match_module,
    .decode = decode_by_module,
  };
  *family = &loaded->family;
  return TRUE;
}

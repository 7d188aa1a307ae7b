/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-account.h"

#include "decode/tpu-workings.h"

#include <string.h>

#define FORM                                                                                       \
  "\n# Remove the # from the lines that the model needs, and correct their values.\n"              \
  "[input]\n#width=224\n#height=224\n#layout=nchw\n#fit=stretch\n#order=rgb\n#mean=0\n#std=255\n"  \
  "\n[output]\n#decoder=classification\n#labels=labels.txt\n#threshold=0.25\n"

typedef struct {
  GArray *entries;
  GKeyFile *description; /* (nullable) */
  const gchar *group;
} Ledger;

static void
entry_clear (gpointer data)
{
  g_free (((TpuAccountEntry *) data)->value);
}

/* Returns: (transfer full) (nullable) */
static gchar *
get_described (const Ledger *ledger, const gchar *key)
{
  g_autofree gchar *text =
      ledger->description ? g_key_file_get_value (ledger->description, ledger->group, key, NULL)
                          : NULL;

  return text && g_ascii_strcasecmp (g_strstrip (text), "auto") != 0 ? g_steal_pointer (&text)
                                                                     : NULL;
}

/* Takes @value. Returns: the new entry */
static TpuAccountEntry *
add (Ledger *ledger, const gchar *key, gchar *value, gboolean is_stated)
{
  g_autofree gchar *described = get_described (ledger, key);
  TpuAccountEntry entry = { ledger->group, key, value,
                            .origin = described   ? "description"
                                      : is_stated ? "file"
                                                  : "assumed" };

  g_array_append_val (ledger->entries, entry);
  return &g_array_index (ledger->entries, TpuAccountEntry, ledger->entries->len - 1);
}

/* For the keys whose absence leaves the choice to the family. */
static void
add_described (Ledger *ledger, const gchar *const *keys)
{
  for (; *keys; keys++) {
    gchar *value = get_described (ledger, *keys);

    if (value)
      add (ledger, *keys, value, TRUE);
  }
}

/* Returns: (transfer full): the fewest digits that read back the same, once if all are equal */
static gchar *
format_numbers (const gfloat *values, guint count)
{
  GString *text = g_string_new (NULL);

  if (count == 3 && values[0] == values[1] && values[0] == values[2])
    count = 1;
  for (guint i = 0; i < count; i++) {
    gchar number[G_ASCII_DTOSTR_BUF_SIZE], format[] = "%.6g";

    for (; format[2] <= '9'; format[2]++) {
      g_ascii_formatd (number, sizeof number, format, values[i]);
      if ((gfloat) g_ascii_strtod (number, NULL) == values[i])
        break;
    }
    g_string_append_printf (text, "%s%s", i > 0 ? "," : "", number);
  }
  return g_string_free (text, FALSE);
}

static void
add_input (Ledger *ledger, const TpuFacts *facts, const TpuInput *input, const TpuPlan *plan)
{
  static const gchar *const fits[] = { "auto", "stretch", "letterbox", "crop" };
  const TpuConvertSpec *spec = &input->spec;
  gboolean is_plain =
      !tpu_data_type_is_float (spec->type) && spec->scale == 0 && !facts->normalisation_described;
  gboolean is_firm = !input->any_size || (facts->width > 0 && !facts->shape.short_side);
  const gchar *reservation = input->is_guess ? "Nothing tells this. Remove the # and correct it"
                             : is_plain      ? "Pixels go in as they are, which amounts to"
                                             : NULL;
  gboolean has_rule =
      input->both_free && !facts->size_described &&
      (facts->width ? facts->shape.short_side : plan->convention.shape.short_side) > 0;
  const gchar *of_size =
      has_rule ? "The size follows the picture's shape, unless it is stated" : NULL;

  ledger->group = "input";
  add (ledger, "width", g_strdup_printf ("%u", spec->width), is_firm)->reservation = of_size;
  add (ledger, "height", g_strdup_printf ("%u", spec->height), is_firm)->reservation = of_size;
  add (ledger, "layout", g_strdup (spec->planar ? "nchw" : "nhwc"), TRUE);
  add (ledger, "fit", g_strdup (fits[spec->fit]), !input->fit_assumed);
  if (spec->fit == TPU_FIT_LETTERBOX) {
    add (ledger, "align", g_strdup (spec->top_left ? "top-left" : "center"),
         facts->align || facts->ultralytics);
    add (ledger, "pad", g_strdup_printf ("%u", spec->pad), facts->pad.stated || facts->ultralytics);
  } else if (spec->fit == TPU_FIT_CROP) {
    add (ledger, "crop-fraction", format_numbers (&spec->crop_fraction, 1),
         facts->crop_fraction.stated || facts->ultralytics);
  }
  if (spec->filter)
    add (ledger, "filter", g_strdup (spec->filter == TPU_FILTER_AREA ? "area" : "bilinear"),
         facts->input.filter);
  if (spec->channels == 3)
    add (ledger, "order", g_strdup (spec->order == TPU_ORDER_BGR ? "bgr" : "rgb"),
         !input->order_assumed);
  add (ledger, "mean", format_numbers (input->mean, spec->channels), !input->mean_assumed)
      ->reservation = reservation;
  add (ledger, "std", format_numbers (input->std, spec->channels), !input->std_assumed)
      ->reservation = reservation;
}

/* A preset replaces the order and the normalisation, and may bring a crop. */
static void
credit_preset (Ledger *ledger, const TpuFacts *facts)
{
  static const gchar *const replaced[] = { "order", "mean", "std", NULL };
  static const gchar *const cropping[] = { "fit", "crop-fraction", "filter", NULL };

  for (guint i = 0; facts->preset_given && i < ledger->entries->len; i++) {
    TpuAccountEntry *entry = &g_array_index (ledger->entries, TpuAccountEntry, i);

    if (g_strv_contains (replaced, entry->key) ||
        (facts->preset_crops && g_strv_contains (cropping, entry->key)))
      entry->origin = "option";
  }
}

static void
add_output (Ledger *ledger, const TpuDecoder *decoder, const TpuModelConfig *config)
{
  const TpuWorkings workings = tpu_decoder_get_workings (decoder);
  const TpuFacts *facts = workings.facts;
  const TpuPlan *plan = workings.plan;
  gboolean has_labels = config->labels && *config->labels;
  const gchar *labels = has_labels ? config->labels : facts->labels_path;
  TpuAccountEntry *entry;

  ledger->group = "output";
  /* Without metadata on what the model is, the family was told from its layers alone. */
  entry = add (ledger, "decoder", g_strdup (tpu_decoder_get_family (decoder)),
               facts->task || facts->family || facts->coding.anchors ||
                   (facts->layers[TPU_ROLE_BOXES] && !facts->layers_described[TPU_ROLE_BOXES]));
  if (config->decoder && *config->decoder && g_ascii_strcasecmp (config->decoder, "auto") != 0)
    entry->origin = "option";
  if (g_str_equal (entry->value, "module")) {
    entry->origin = config->decoder_module && *config->decoder_module ? "option" : "description";
    entry->reservation = "Set decoder-module to the module's file, in the place of";
  }
  entry = add (ledger, "labels", labels ? g_canonicalize_filename (labels, NULL) : NULL, TRUE);
  if (has_labels)
    entry->origin = "option";
  else if (!tpu_decoder_get_labels (decoder))
    entry->origin = NULL;
  add (ledger, "threshold", format_numbers (&plan->threshold, 1), facts->threshold.stated);
  if (plan->iou_threshold < 1 || facts->iou_threshold.stated)
    add (ledger, "iou-threshold", format_numbers (&plan->iou_threshold, 1),
         facts->iou_threshold.stated);
  add (ledger, "top-k", g_strdup_printf ("%u", plan->top_k), facts->top_k.stated);
  add_described (ledger, (const gchar *[]){ "label-offset", "activation", "box-format", "box-units",
                                            "keypoints", NULL });
  ledger->group = "layers";
  add_described (ledger, (const gchar *[]){ "boxes", "classes", "scores", "count", NULL });
}

GArray *
tpu_account_new (const TpuDecoder *decoder, const TpuModelConfig *config)
{
  const TpuWorkings workings = tpu_decoder_get_workings (decoder);
  Ledger ledger = { g_array_new (FALSE, FALSE, sizeof (TpuAccountEntry)),
                    .description = workings.facts->description };

  g_array_set_clear_func (ledger.entries, entry_clear);
  add_input (&ledger, workings.facts, workings.input, workings.plan);
  credit_preset (&ledger, workings.facts);
  add_output (&ledger, decoder, config);
  return ledger.entries;
}

const TpuAccountEntry *
tpu_account_find (const GArray *account, const gchar *key)
{
  for (guint i = 0; i < account->len; i++) {
    if (g_str_equal (g_array_index (account, TpuAccountEntry, i).key, key))
      return &g_array_index (account, TpuAccountEntry, i);
  }
  return NULL;
}

gchar *
tpu_account_to_description (const GArray *account, const gchar *folder)
{
  GString *text = g_string_new ("[description]\nversion=1\n");
  g_autofree gchar *whole = folder ? g_canonicalize_filename (folder, NULL) : NULL;
  g_autofree gchar *prefix = g_strconcat (whole, "/", NULL);
  const gchar *group = "";

  if (!account)
    g_string_append (text, FORM);
  for (guint i = 0; account && i < account->len; i++) {
    const TpuAccountEntry *entry = &g_array_index (account, TpuAccountEntry, i);
    const gchar *value = entry->value;

    if (!g_str_equal (group, entry->group))
      g_string_append_printf (text, "\n[%s]\n", group = entry->group);
    /* A description has no way to write every path. */
    if (!value || strpbrk (value, "\r\n") || !g_utf8_validate (value, -1, NULL)) {
      g_string_append_printf (text, "#%s=\n", entry->key);
      continue;
    }
    if (entry->reservation) {
      g_string_append_printf (text, "# %s:\n#%s=%s\n", entry->reservation, entry->key, value);
      continue;
    }
    if (prefix && g_str_equal (entry->key, "labels") && g_str_has_prefix (value, prefix))
      value += strlen (prefix);
    g_string_append_printf (text, "%s%s=%s\n",
                            g_strcmp0 (entry->origin, "assumed") == 0 ? "# Assumed:\n" : "",
                            entry->key, value);
  }
  return g_string_free (text, FALSE);
}

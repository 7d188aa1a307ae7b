/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-family.h"

#include "base/tpu-error.h"

#define FAMILY_ADDRESS(name) &tpu_family_##name,
static const TpuFamily *const families[] = { TPU_FAMILIES (FAMILY_ADDRESS) };

const gchar *
tpu_decoder_list_family (guint index, const gchar **about)
{
  if (index >= G_N_ELEMENTS (families))
    return NULL;
  if (about)
    *about = families[index]->about;
  return families[index]->name;
}

/* Returns: (transfer full) */
static gchar *
list_names (const TpuFamily *const *list, guint count, const gchar *prefix)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < count; i++) {
    if (i > 0)
      g_string_append (text, i + 1 < count ? ", " : " or ");
    g_string_append_printf (text, "%s%s", prefix, list[i]->name);
  }
  return g_string_free (text, FALSE);
}

const TpuFamily *
tpu_family_find (const gchar *name, GError **error)
{
  g_autofree gchar *names = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (families); i++) {
    if (g_ascii_strcasecmp (families[i]->name, name) == 0)
      return families[i];
  }
  names = list_names (families, G_N_ELEMENTS (families), "");
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "There is no decoder called '%s'. Use auto, %s.", name, names);
  return NULL;
}

/* Returns: (transfer full): the subject of every error here */
static gchar *
describe (const TpuProbe *probe)
{
  g_autofree gchar *layers = tpu_layers_to_string (probe->outputs);
  const gchar *task = probe->facts->task_name;

  return g_strdup_printf ("The outputs of '%s' (%s, for an input of %ux%u%s%s)",
                          probe->source->path, layers, probe->width, probe->height,
                          task ? " and the task " : "", task ? task : "");
}

static const TpuFamily *
choose_named (TpuProbe *probe, const gchar *name, TpuPlan *plan, GError **error)
{
  const TpuFamily *family = probe->module ? probe->module : tpu_family_find (name, error);
  g_autofree gchar *subject = NULL;

  if (!family)
    return NULL;
  probe->named = TRUE;
  tpu_plan_init (plan, probe->facts, family->state_size);
  if (family->match (probe, plan))
    return family;
  subject = describe (probe);
  g_set_error (error, TPU_ERROR, TPU_ERROR_DECODER, "%s do not fit decoder=%s (%s). %s", subject,
               family->name, family->about,
               probe->hint ? probe->hint
                           : "Set decoder=auto, or leave out the layers it does not read with "
                             "outputs=.");
  return NULL;
}

static guint
get_rank (const TpuPlan *plan)
{
  return plan->fallback ? 0 : plan->weak ? 1 : 2;
}

static const TpuFamily *
choose_fitting (TpuProbe *probe, TpuPlan *plan, GError **error)
{
  const TpuFamily *fitting[G_N_ELEMENTS (families)];
  g_autofree gchar *subject = NULL, *names = NULL;
  guint count = 0;

  for (guint i = 0; i < G_N_ELEMENTS (families); i++) {
    g_auto (TpuPlan) attempt = { 0 };

    if (probe->facts->task && !(probe->facts->task & families[i]->tasks))
      continue;
    tpu_plan_init (&attempt, probe->facts, families[i]->state_size);
    if (!families[i]->match (probe, &attempt) ||
        (count > 0 && get_rank (&attempt) < get_rank (plan)))
      continue;
    if (count == 0 || get_rank (&attempt) > get_rank (plan)) {
      TpuPlan beaten = *plan;

      *plan = attempt;
      attempt = beaten;
      count = 0;
    }
    fitting[count++] = families[i];
  }
  if (count == 1)
    return fitting[0];

  subject = describe (probe);
  if (count > 1) {
    names = list_names (fitting, count, "decoder=");
    g_set_error (error, TPU_ERROR, TPU_ERROR_DECODER, "%s fit more than one family. Set %s.",
                 subject, names);
  } else {
    for (guint i = 0; i < G_N_ELEMENTS (families); i++) {
      if (!(families[i]->flags & (TPU_FAMILY_RAW | TPU_FAMILY_OWN)))
        fitting[count++] = families[i];
    }
    names = list_names (fitting, count, "");
    g_set_error (error, TPU_ERROR, TPU_ERROR_DECODER,
                 "%s fit no family. %s%sSet decoder= to %s if it is one of those, choose layers "
                 "with outputs=, set decoder=none attach-tensors=true to get the raw tensors, or "
                 "decode them with your own decoder-module=.",
                 subject, probe->hint ? probe->hint : "", probe->hint ? " " : "", names);
  }
  return NULL;
}

static void
note_unread (const TpuProbe *probe, const TpuFamily *family, TpuPlan *plan)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < MIN (probe->outputs->len, 8 * sizeof plan->unread - 1); i++) {
    if (plan->unread >> i & 1)
      g_string_append_printf (names, "%s'%s'", names->len > 0 ? ", " : "",
                              tpu_probe_layer (probe, i)->name);
  }
  if (names->len > 0)
    tpu_notes_add (plan->notes, FALSE,
                   "The results have nothing from %s, which decoder=%s does not read. Set "
                   "attach-tensors=true to get every output, or choose them with outputs=.",
                   names->str, family->name);
}

const TpuFamily *
tpu_family_choose (TpuProbe *probe, const gchar *name, TpuPlan *plan, GError **error)
{
  const TpuFamily *family;

  *plan = (TpuPlan){ 0 };
  family = name || probe->module ? choose_named (probe, name, plan, error)
                                 : choose_fitting (probe, plan, error);
  if (family && plan->unread)
    note_unread (probe, family, plan);
  return family;
}

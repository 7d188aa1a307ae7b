/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-input-size.h"

#include "base/tpu-error.h"
#include "tpu-convert-spec.h"

#include <math.h>

static gboolean
parse_side (gchar *text, guint *side)
{
  guint64 number;

  if (!g_ascii_string_to_unsigned (g_strstrip (text), 10, 1, TPU_MAX_INPUT_SIDE, &number, NULL))
    return FALSE;
  *side = number;
  return TRUE;
}

gboolean
tpu_input_size_parse (const gchar *text, TpuInputSize *setting, GError **error)
{
  g_autofree gchar *valid = g_utf8_make_valid (text ? text : "", -1);
  g_autoptr (GString) plain = g_string_ascii_down (g_string_new (g_strstrip (valid)));
  g_auto (GStrv) sides = NULL;

  *setting = (TpuInputSize){ .follows_picture = !*valid || g_str_equal (plain->str, "auto") };
  if (setting->follows_picture || g_str_equal (plain->str, "model"))
    return TRUE;
  g_string_replace (plain, "×", "x", 0);
  sides = g_strsplit (plain->str, "x", 0);
  if (g_strv_length (sides) == 2 && parse_side (sides[0], &setting->size.width) &&
      parse_side (sides[1], &setting->size.height))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "'%s' is no input-size. Give auto, model, or WIDTHxHEIGHT such as 640x384, with 1 "
               "to %d pixels a side.",
               valid, TPU_MAX_INPUT_SIDE);
  return FALSE;
}

static guint
to_multiple (const TpuShapeRule *rule, gdouble side)
{
  guint multiple = MAX (rule->multiple, 1), most = TPU_MAX_INPUT_SIDE / multiple;
  gdouble steps = floor (side) / multiple;

  return multiple * (guint) CLAMP (rule->rounds_down ? floor (steps) : rint (steps), 1, most);
}

/* The roundings are those of Hugging Face's processors, so that the sizes are theirs exactly. */
TpuSize
tpu_shape_rule_apply (const TpuShapeRule *rule, TpuSize picture)
{
  gdouble least = MIN (picture.width, picture.height), most = MAX (picture.width, picture.height);
  gdouble limit = rule->long_side ? rule->long_side : TPU_MAX_INPUT_SIDE;
  gdouble scaled =
      most / least * rule->short_side > limit ? limit * least / most : rule->short_side;
  guint short_side = to_multiple (rule, rint (scaled));
  guint long_side = to_multiple (rule, rint (scaled) == least ? most : scaled * most / least);

  return picture.width < picture.height ? (TpuSize){ short_side, long_side }
                                        : (TpuSize){ long_side, short_side };
}

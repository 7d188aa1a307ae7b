/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-scene.h"

gint
tpu_scene_draw_plate (const TpuScene *scene, const gchar *const *words, gint x, gint y,
                      gboolean above, TpuColor color)
{
  TpuStencil plate = { .width = 2 * scene->line };

  for (const gchar *const *word = words; *word; word++) {
    TpuStencil letters = tpu_lettering_get (scene->lettering, *word);

    plate.width += letters.width;
    plate.height = MAX (plate.height, letters.height);
  }
  plate.x = MAX (MIN (x, scene->canvas->width - plate.width), 0);
  plate.y = above && y >= plate.height ? y - plate.height : y;
  tpu_canvas_paint (scene->canvas, &plate, color);

  x = plate.x + scene->line;
  for (const gchar *const *word = words; *word; word++) {
    TpuStencil letters = tpu_lettering_get (scene->lettering, *word);

    letters.x = x;
    letters.y = plate.y;
    tpu_canvas_paint (scene->canvas, &letters, color == TPU_CAPTION_COLOR ? 0xffffff : 0x000000);
    x += letters.width;
  }
  return plate.height;
}

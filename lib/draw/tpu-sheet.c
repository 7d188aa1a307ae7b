/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-sheet.h"

TpuStencil
tpu_sheet_measure_plate (const TpuSheet *sheet, const gchar *const *words)
{
  TpuStencil plate = { .width = 2 * sheet->line };

  for (const gchar *const *word = words; *word; word++) {
    TpuStencil letters = tpu_lettering_get (sheet->lettering, *word);

    plate.width += letters.width;
    plate.height = MAX (plate.height, letters.height);
  }
  return plate;
}

gint
tpu_sheet_draw_plate (const TpuSheet *sheet, const gchar *const *words, gint x, gint y,
                      gboolean above, TpuColor color)
{
  TpuStencil plate = tpu_sheet_measure_plate (sheet, words);

  plate.x = MAX (MIN (x, sheet->canvas->width - plate.width), 0);
  plate.y = above && y >= plate.height ? y - plate.height : y;
  tpu_canvas_paint (sheet->canvas, &plate, color);

  x = plate.x + sheet->line;
  for (const gchar *const *word = words; *word; word++) {
    TpuStencil letters = tpu_lettering_get (sheet->lettering, *word);

    letters.x = x;
    letters.y = plate.y;
    tpu_canvas_paint (sheet->canvas, &letters, color == TPU_CAPTION_COLOR ? 0xffffff : 0x000000);
    x += letters.width;
  }
  return plate.height;
}

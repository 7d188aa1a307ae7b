/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-lettering.h"

#include <pango/pangocairo.h>

#define MAX_CACHED 1024
#define MAX_CACHED_BYTES (32 << 20)
#define MAX_LETTERS 120
/* In pixels, or the description's points, whatever that asks for. */
#define MAX_FONT_SIZE 1000
#define MAX_SIDE 8192

struct _TpuLettering {
  PangoLayout *layout;
  gchar *font;
  gint pixels;
  GHashTable *surfaces; /* by text */
  gsize n_bytes;        /* of those */
};

TpuLettering *
tpu_lettering_new (void)
{
  /* The default font map belongs to one thread, and a streaming thread can change. */
  PangoFontMap *fonts = pango_cairo_font_map_new ();
  PangoContext *context = pango_font_map_create_context (fonts);
  TpuLettering *lettering = g_new0 (TpuLettering, 1);

  lettering->layout = pango_layout_new (context);
  g_object_unref (context);
  g_object_unref (fonts);
  pango_layout_set_single_paragraph_mode (lettering->layout, TRUE);
  lettering->surfaces = g_hash_table_new_full (g_str_hash, g_str_equal, g_free,
                                               (GDestroyNotify) cairo_surface_destroy);
  return lettering;
}

void
tpu_lettering_free (TpuLettering *lettering)
{
  g_hash_table_unref (lettering->surfaces);
  g_object_unref (lettering->layout);
  g_free (lettering->font);
  g_free (lettering);
}

static void
empty_cache (TpuLettering *lettering)
{
  g_hash_table_remove_all (lettering->surfaces);
  lettering->n_bytes = 0;
}

void
tpu_lettering_set_font (TpuLettering *lettering, const gchar *font, gint pixels)
{
  g_autofree gchar *valid = NULL;
  PangoFontDescription *description;

  if (g_strcmp0 (font, lettering->font) == 0 && pixels == lettering->pixels)
    return;
  g_free (lettering->font);
  lettering->font = g_strdup (font);
  lettering->pixels = pixels;
  empty_cache (lettering);

  valid = g_utf8_make_valid (font ? font : "", -1);
  description = pango_font_description_from_string (valid);
  if (pango_font_description_get_size (description) == 0)
    pango_font_description_set_absolute_size (description, pixels * PANGO_SCALE);
  else if (pango_font_description_get_size (description) > MAX_FONT_SIZE * PANGO_SCALE)
    pango_font_description_set_absolute_size (description, MAX_FONT_SIZE * PANGO_SCALE);
  pango_layout_set_font_description (lettering->layout, description);
  pango_font_description_free (description);
}

static cairo_surface_t *
render (PangoLayout *layout, const gchar *text)
{
  g_autofree gchar *valid = g_utf8_make_valid (text, -1);
  glong letters = MIN (g_utf8_strlen (valid, -1), MAX_LETTERS);
  cairo_surface_t *surface;
  gint width, height;
  cairo_t *cairo;

  pango_layout_set_text (layout, valid, g_utf8_offset_to_pointer (valid, letters) - valid);
  pango_layout_get_pixel_size (layout, &width, &height);
  surface =
      cairo_image_surface_create (CAIRO_FORMAT_A8, MIN (width, MAX_SIDE), MIN (height, MAX_SIDE));
  cairo = cairo_create (surface);
  pango_cairo_show_layout (cairo, layout);
  cairo_destroy (cairo);
  cairo_surface_flush (surface);
  return surface;
}

TpuStencil
tpu_lettering_get (TpuLettering *lettering, const gchar *text)
{
  cairo_surface_t *surface = g_hash_table_lookup (lettering->surfaces, text);

  if (!surface) {
    if (g_hash_table_size (lettering->surfaces) >= MAX_CACHED ||
        lettering->n_bytes >= MAX_CACHED_BYTES)
      empty_cache (lettering);
    surface = render (lettering->layout, text);
    lettering->n_bytes +=
        (gsize) cairo_image_surface_get_stride (surface) * cairo_image_surface_get_height (surface);
    g_hash_table_insert (lettering->surfaces, g_strdup (text), surface);
  }
  return (TpuStencil){ 0,
                       0,
                       cairo_image_surface_get_width (surface),
                       cairo_image_surface_get_height (surface),
                       cairo_image_surface_get_data (surface),
                       cairo_image_surface_get_stride (surface) };
}

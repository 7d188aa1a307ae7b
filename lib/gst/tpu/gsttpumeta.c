/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The meta that carries results, and how it follows the picture.
 *
 * An element that moves the picture copies a meta without tags and tells it nothing. A meta that is
 * tagged with size and orientation is told of the move, or else dropped. Results must never be
 * dropped, so they ride in an untagged meta together with their TpuGeometry. An empty, tagged meta
 * rides after them as a witness:
 *
 * - Told of a scaling, the witness notes it in the geometry, and the results keep their own frame.
 * - Told of a crop, a turn or borders, which happens from GStreamer 1.28, it moves the results into
 *   the new frame.
 * - If it is missing, the picture may have moved, and the place of the results is lost.
 *
 * A mixer tells every meta of each input where its tile is, so the results meta joins those itself.
 */

#include "gsttpu-private.h"
#include "gsttpumetaapi.h"
#include "gsttpuregionledger.h"
#include "result/tpu-mosaic.h"

GType
gst_tpu_meta_api_get_type (void)
{
  static GType type;

  return tpu_meta_api_register (&type, "GstTpuMetaAPI");
}

static GType
get_witness_api (void)
{
  static GType type;

  return tpu_meta_api_register_as_region (&type, "GstTpuWitnessMetaAPI");
}

GstTpuMeta *
gst_buffer_get_tpu_meta (GstBuffer *buffer)
{
  return (GstTpuMeta *) gst_buffer_get_meta (buffer, GST_TPU_META_API_TYPE);
}

TpuResults *
tpu_buffer_get_results (GstBuffer *buffer)
{
  GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);

  return meta ? meta->results : NULL;
}

gboolean
tpu_buffer_has_witness (GstBuffer *buffer)
{
  return gst_buffer_get_meta (buffer, get_witness_api ()) != NULL;
}

/* Returns: the geometry of @meta, which is on @buffer, as it was last noted */
static TpuGeometry
read_geometry (GstBuffer *buffer, const GstTpuMeta *meta)
{
  TpuGeometry geometry = meta->geometry;

  if (!tpu_buffer_has_witness (buffer))
    tpu_geometry_doubt (&geometry, TPU_CERTAINTY_LOST);
  return geometry;
}

TpuResults *
tpu_buffer_get_geometry (GstBuffer *buffer, const TpuFrameShape *frame, TpuGeometry *geometry)
{
  GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);

  if (!meta)
    return NULL;
  *geometry = read_geometry (buffer, meta);
  if (frame)
    tpu_geometry_catch_up (geometry, buffer, frame);
  return meta->results;
}

/* Moves the results of @from into their tile of @to, beside those that it has. */
static void
add_tile (GstBuffer *to, GstBuffer *from, const GstTpuMeta *meta, const TpuMove *move)
{
  const GstTpuMeta *others = gst_buffer_get_tpu_meta (to);
  TpuGeometry geometry = read_geometry (from, meta);
  g_autoptr (TpuResults) results = NULL;

  tpu_geometry_follow (&geometry, from, move);
  results = tpu_geometry_place (&geometry, meta->results, &move->picture);
  tpu_geometry_join (&geometry, meta->results);
  /* Another input may cover the tile, or show through it. */
  tpu_geometry_doubt (&geometry, TPU_CERTAINTY_INFERRED);
  geometry.crop = (TpuRect){ 0 };
  geometry.n_tiles = MAX (geometry.n_tiles, 1);
  if (others) {
    g_autoptr (TpuResults) tile = results;

    results = tpu_mosaic_join (others->results, others->geometry.n_tiles, tile);
    geometry.n_tiles += others->geometry.n_tiles;
    tpu_geometry_doubt (&geometry, others->geometry.certainty);
  }
  tpu_buffer_store_results (to, results, &geometry);
}

static gboolean
results_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  const GstTpuMeta *content = params;

  ((GstTpuMeta *) meta)->results = tpu_results_ref (content->results);
  ((GstTpuMeta *) meta)->geometry = content->geometry;
  return TRUE;
}

static void
results_free (GstMeta *meta, GstBuffer *buffer)
{
  tpu_results_unref (((GstTpuMeta *) meta)->results);
}

static gboolean
results_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  GstTpuMeta *others = gst_buffer_get_tpu_meta (to);
  TpuMove move;

  if (tpu_move_is_matrix (type) && tpu_move_parse (&move, type, data))
    add_tile (to, from, (GstTpuMeta *) meta, &move);
  else if (!others)
    gst_buffer_add_meta (to, meta->info, meta);
  else if (tpu_move_is_matrix (type))
    tpu_geometry_doubt (&others->geometry, TPU_CERTAINTY_MIXED);
  return TRUE;
}

static gboolean
witness_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  return TRUE;
}

static gboolean
witness_transform (GstBuffer *to, GstMeta *witness, GstBuffer *from, GQuark type, gpointer data)
{
  const GstTpuMeta *meta = gst_buffer_get_tpu_meta (from);
  g_autoptr (TpuResults) moved = NULL;
  TpuGeometry geometry;
  TpuMove move;

  /* A mixer's output has its witness from add_tile(). */
  if (!meta || tpu_buffer_has_witness (to))
    return TRUE;
  geometry = meta->geometry;
  if (!GST_META_TRANSFORM_IS_COPY (type)) {
    if (!tpu_move_parse (&move, type, data))
      return FALSE;
    tpu_geometry_follow (&geometry, from, &move);
    if (!move.only_scales && geometry.certainty < TPU_CERTAINTY_LOST) {
      moved = tpu_geometry_place (&geometry, meta->results, &move.picture);
      tpu_geometry_rebase (&geometry);
      /* GStreamer drops a region that touches the edge, and it may be one to hide. */
      if (tpu_region_ledger_has_new (from))
        tpu_geometry_doubt (&geometry, TPU_CERTAINTY_INFERRED);
    }
  }
  tpu_buffer_store_results (to, moved ? moved : meta->results, &geometry);
  return TRUE;
}

void
tpu_buffer_store_results (GstBuffer *buffer, TpuResults *results, const TpuGeometry *geometry)
{
  static const GstMetaInfo *results_info, *witness_info;
  GstTpuMeta *meta = gst_buffer_get_tpu_meta (buffer);
  GstMeta *witness = gst_buffer_get_meta (buffer, get_witness_api ());

  if (g_once_init_enter (&results_info)) {
    witness_info = gst_meta_register (get_witness_api (), "GstTpuWitnessMeta", sizeof (GstMeta),
                                      witness_init, NULL, witness_transform);
    g_once_init_leave (&results_info, gst_meta_register (GST_TPU_META_API_TYPE, "GstTpuResultsMeta",
                                                         sizeof (GstTpuMeta), results_init,
                                                         results_free, results_transform));
  }
  if (meta) {
    g_autoptr (TpuResults) old = meta->results;

    meta->results = tpu_results_ref (results);
    meta->geometry = *geometry;
  } else {
    /* Elements visit metas in their order, and a mixer must come to the results first. */
    if (witness)
      gst_buffer_remove_meta (buffer, g_steal_pointer (&witness));
    gst_buffer_add_meta (buffer, results_info,
                         &(GstTpuMeta){ .results = results, .geometry = *geometry });
  }
  if (!witness)
    gst_buffer_add_meta (buffer, witness_info, NULL);
}

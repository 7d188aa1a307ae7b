/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Carries a TpuFramePlan from tpuconvert to the next tpuinfer. */

#include "gsttpu-private.h"
#include "gsttpumetaapi.h"

typedef struct {
  GstMeta meta;
  TpuFramePlan plan;
} PlanMeta;

static PlanMeta *
find_meta (GstBuffer *buffer, GType *api)
{
  static GType type;

  *api = tpu_meta_api_register (&type, "GstTpuPlanMetaAPI");
  return (PlanMeta *) gst_buffer_get_meta (buffer, *api);
}

static gboolean
meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  ((PlanMeta *) meta)->plan = tpu_frame_plan_copy (params);
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  tpu_frame_plan_clear (&((PlanMeta *) meta)->plan);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  TpuFramePlan plan = ((PlanMeta *) meta)->plan;

  /* A plan for one input of a mixer is none for its output. */
  if (tpu_move_is_matrix (type))
    return FALSE;
  /* Other memory may hold a picture that was flipped, which the tensors would not show. */
  if (gst_buffer_n_memory (to) == 0 || gst_buffer_n_memory (from) == 0 ||
      gst_buffer_peek_memory (to, 0) != gst_buffer_peek_memory (from, 0)) {
    plan.tensors = NULL;
    plan.views = NULL;
  }
  tpu_buffer_set_plan (to, &plan);
  return TRUE;
}

const TpuFramePlan *
tpu_buffer_get_plan (GstBuffer *buffer)
{
  GType api;
  PlanMeta *meta = find_meta (buffer, &api);

  return meta ? &meta->plan : NULL;
}

gboolean
tpu_buffer_plans_objects (GstBuffer *buffer)
{
  const TpuFramePlan *plan = tpu_buffer_get_plan (buffer);

  return plan && tpu_frame_plan_get_mode (plan) == TPU_REGIONS_OBJECTS;
}

void
tpu_buffer_set_plan (GstBuffer *buffer, const TpuFramePlan *plan)
{
  static const GstMetaInfo *info;
  GType api;
  PlanMeta *old = find_meta (buffer, &api);

  if (g_once_init_enter (&info))
    g_once_init_leave (&info, gst_meta_register (api, "GstTpuPlanMeta", sizeof (PlanMeta),
                                                 meta_init, meta_free, meta_transform));
  if (old)
    gst_buffer_remove_meta (buffer, &old->meta);
  if (plan)
    gst_buffer_add_meta (buffer, info, (gpointer) plan);
}

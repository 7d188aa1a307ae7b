/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* GstTpuEditor: its life, its changes to objects, and putting them on a buffer. */

#include "gsttpueditor-private.h"
#include "gsttpuvideo-private.h"
#include "model/tpu-model-limits.h"

typedef GObjectClass GstTpuEditorClass;
G_DEFINE_TYPE (GstTpuEditor, gst_tpu_editor, G_TYPE_OBJECT)

static void
gst_tpu_editor_finalize (GObject *object)
{
  GstTpuEditor *editor = (GstTpuEditor *) object;

  g_clear_pointer (&editor->attached, tpu_results_unref);
  g_clear_pointer (&editor->before.results, tpu_results_unref);
  g_clear_pointer (&editor->results, tpu_results_unref);
  g_hash_table_unref (editor->changed);
  G_OBJECT_CLASS (gst_tpu_editor_parent_class)->finalize (object);
}

static void
gst_tpu_editor_class_init (GstTpuEditorClass *klass)
{
  klass->finalize = gst_tpu_editor_finalize;
}

static void
gst_tpu_editor_init (GstTpuEditor *editor)
{
  editor->changed = g_hash_table_new (NULL, NULL);
}

GstTpuEditor *
gst_tpu_editor_new (GstBuffer *buffer, const GstCaps *caps, const gchar *model, GError **error)
{
  g_autoptr (GstTpuEditor) editor = NULL;
  GstVideoInfo info;

  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);
  if (!tpu_editor_check_text ("model's name", model, TPU_LONGEST_NAME, error))
    return NULL;
  if (!caps || !gst_caps_is_fixed (caps) ||
      !gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw") ||
      !tpu_video_info_from_caps (&info, caps) || info.width < 1 || info.height < 1) {
    tpu_editor_refuse (
        error, GST_TPU_EDITOR_ERROR_VALUE,
        "Results belong to decoded frames. Edit them where the caps are video/x-raw, "
        "with a format, a width and a height.");
    return NULL;
  }
  if (!tpu_buffer_can_place_results (buffer, &info)) {
    tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_BUFFER,
                       "An element has cropped or turned the picture without saying how, so its "
                       "results are in the wrong place. Put that element before tpuinfer, or edit "
                       "the results before it.");
    return NULL;
  }

  editor = g_object_new (GST_TYPE_TPU_EDITOR, NULL);
  editor->model = g_intern_string (model);
  editor->info = info;
  if (tpu_buffer_get_results (buffer))
    editor->attached = tpu_results_ref (tpu_buffer_get_results (buffer));
  editor->before.results = tpu_buffer_collect_results (buffer, &info);
  return g_steal_pointer (&editor);
}

const GstTpuMeta *
gst_tpu_editor_get_meta (GstTpuEditor *editor)
{
  g_return_val_if_fail (editor != NULL, NULL);
  return &editor->before;
}

/* Returns: (transfer full): @from without the objects whose boxes are empty */
static TpuResults *
copy_results (const TpuResults *from)
{
  TpuResults *copy = tpu_results_new (from->width, from->height);

  copy->pixel_aspect = from->pixel_aspect;
  tpu_results_merge_scaled (copy, from);
  return copy;
}

TpuResults *
tpu_editor_get_results (GstTpuEditor *editor)
{
  if (!editor->results)
    editor->results = copy_results (editor->before.results);
  return editor->results;
}

static gboolean
is_removed (const TpuObject *object)
{
  return object->box.width == 0;
}

TpuObject *
tpu_editor_find_object (GstTpuEditor *editor, gint id, GError **error)
{
  GArray *objects = tpu_editor_get_results (editor)->objects;

  if (id >= 0 && (guint) id < objects->len && !is_removed (&g_array_index (objects, TpuObject, id)))
    return &g_array_index (objects, TpuObject, id);
  tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_NO_OBJECT,
                     "This frame has no object %d, or it was removed. Take ids from the editor's "
                     "own meta, or from adding an object.",
                     id);
  return NULL;
}

static gboolean
clip_box (const GstTpuEditor *editor, TpuBox *box, GError **error)
{
  const TpuBox given = *box, frame = { 0, 0, editor->info.width, editor->info.height };

  if (!tpu_editor_check_box (&given, error))
    return FALSE;
  *box = tpu_box_intersect (&given, &frame);
  return (box->width > 0 && box->height > 0) ||
         tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_VALUE,
                            "The box of %gx%g at %g,%g is outside the frame of %dx%d. Give it in "
                            "that frame's pixels.",
                            (gdouble) given.width, (gdouble) given.height, (gdouble) given.x,
                            (gdouble) given.y, editor->info.width, editor->info.height);
}

gint
gst_tpu_editor_add_object (GstTpuEditor *editor, const gchar *label, gint index, gfloat score,
                           gfloat x, gfloat y, gfloat width, gfloat height, GError **error)
{
  TpuObject object = { .box = { x, y, width, height } };
  TpuResults *results;

  g_return_val_if_fail (editor != NULL, -1);
  if (!tpu_editor_check_class (label, index, score, error) ||
      !clip_box (editor, &object.box, error))
    return -1;
  results = tpu_editor_get_results (editor);
  if (results->objects->len - editor->n_removed >= TPU_MAX_RESULTS) {
    tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_LIMIT,
                       "The frame has %d objects, so no more can be added. Remove some first.",
                       TPU_MAX_RESULTS);
    return -1;
  }
  object.what = tpu_class_new (editor->model, index, label, score);
  tpu_results_add_object (results, &object);
  editor->has_searched = TRUE;
  return (gint) object.id;
}

gboolean
gst_tpu_editor_remove_object (GstTpuEditor *editor, gint id, GError **error)
{
  TpuObject *object;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;
  object->box = (TpuBox){ 0 };
  editor->n_removed++;
  return TRUE;
}

gboolean
gst_tpu_editor_set_box (GstTpuEditor *editor, gint id, gfloat x, gfloat y, gfloat width,
                        gfloat height, GError **error)
{
  TpuBox box = { x, y, width, height };
  TpuObject *object;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!clip_box (editor, &box, error) || !(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;
  object->box = box;
  object->has_corners = FALSE;
  g_hash_table_add (editor->changed, GINT_TO_POINTER (id));
  return TRUE;
}

gboolean
gst_tpu_editor_set_class (GstTpuEditor *editor, gint id, const gchar *label, gint index,
                          gfloat score, GError **error)
{
  TpuObject *object;
  TpuClass what;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!tpu_editor_check_class (label, index, score, error) ||
      !(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;
  what = tpu_class_new (object->what.model, index, label, score);
  tpu_class_clear (&object->what);
  object->what = what;
  g_hash_table_add (editor->changed, GINT_TO_POINTER (id));
  return TRUE;
}

gboolean
gst_tpu_editor_set_parent (GstTpuEditor *editor, gint id, gint parent, GError **error)
{
  TpuObject *object;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!(object = tpu_editor_find_object (editor, id, error)) ||
      (parent != GST_TPU_FRAME && !tpu_editor_find_object (editor, parent, error)))
    return FALSE;
  if (parent >= id)
    return tpu_editor_refuse (
        error, GST_TPU_EDITOR_ERROR_VALUE,
        "Object %d cannot be the parent of object %d. Add a parent before its "
        "children.",
        parent, id);
  object->has_parent = parent != GST_TPU_FRAME;
  object->parent = MAX (parent, 0);
  return TRUE;
}

gboolean
gst_tpu_editor_set_track (GstTpuEditor *editor, gint id, guint64 track, GError **error)
{
  TpuObject *object;

  g_return_val_if_fail (editor != NULL, FALSE);
  if (!(object = tpu_editor_find_object (editor, id, error)))
    return FALSE;
  object->track = track;
  return TRUE;
}

void
gst_tpu_editor_mark_searched (GstTpuEditor *editor)
{
  g_return_if_fail (editor != NULL);
  tpu_editor_get_results (editor);
  editor->has_searched = TRUE;
}

/* Appends to @findings the classes among @attributes that the editor gave to what is at @box. Their
 * numbers are left out, because those would be taken for a detector's. */
static void
note_classes (const GstTpuEditor *editor, GArray *findings, const TpuAttributes *attributes,
              const TpuBox *box)
{
  const TpuClass *what;
  gboolean is_best = TRUE;

  for (guint i = 0; (what = tpu_attributes_get_item (attributes, TPU_ATTRIBUTE_CLASSES, i)); i++) {
    TpuFinding finding = tpu_results_make_finding (editor->results, what, box);

    if (what->model != editor->model)
      continue;
    finding.what.index = -1;
    finding.is_attribute = TRUE;
    if (what->label && (is_best || what->score >= TPU_LIKELY_SCORE))
      tpu_findings_add (findings, &finding, 1);
    is_best = FALSE;
  }
}

/* Hiding goes by findings, which outlast an object that a tracker or another editor drops. This
 * adds to those of @applied. None is ever taken away, so no change uncovers anything. */
static void
note_findings (const GstTpuEditor *editor, TpuResults *applied)
{
  const TpuResults *results = editor->results;
  GArray *added = editor->has_searched ? tpu_findings_unshare (&applied->upstream) : NULL;
  GArray *edited = tpu_findings_unshare (&applied->edited);

  for (guint id = 0; id < results->objects->len; id++) {
    const TpuObject *object = &g_array_index (results->objects, TpuObject, id);
    TpuFinding finding = tpu_results_make_finding (results, &object->what, &object->box);

    if (is_removed (object))
      continue;
    if (id >= editor->before.results->objects->len)
      tpu_findings_add (added, &finding, 1);
    else if (g_hash_table_contains (editor->changed, GUINT_TO_POINTER (id)))
      tpu_findings_add (edited, &finding, 1);
    note_classes (editor, edited, object->attributes, &object->box);
  }
  note_classes (editor, edited, results->attributes,
                &(TpuBox){ 0, 0, results->width, results->height });
}

gboolean
gst_tpu_editor_apply (GstTpuEditor *editor, GstBuffer *buffer, GError **error)
{
  g_autoptr (TpuResults) applied = NULL;

  g_return_val_if_fail (editor != NULL && GST_IS_BUFFER (buffer), FALSE);
  if (!gst_buffer_is_writable (buffer))
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_BUFFER,
                              "The buffer is not writable, because others hold it too. Apply the "
                              "changes to a copy, or on a pad use gst_tpu_pad_add_edit_probe().");
  if (tpu_buffer_get_results (buffer) != editor->attached)
    return tpu_editor_refuse (error, GST_TPU_EDITOR_ERROR_BUFFER,
                              "The buffer has other results than those that this editor was made "
                              "from, and they would be lost. Make a new editor for it.");
  if (!editor->results)
    return TRUE;
  applied = copy_results (editor->results);
  note_findings (editor, applied);
  tpu_buffer_set_results (buffer, applied);
  return TRUE;
}
